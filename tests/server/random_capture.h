#pragma once

#include <random>
#include <string>
#include <vector>

#include "tests/server/rig.h"

namespace gputide::server {

struct Scenario {
  const char* name;
  uint64_t seed;
  size_t slices;
  // The share of slices that start before the last has ended.
  double overlapping;
  // The share that arrive at a random later moment.
  double late;
  // Slices between flushes, on average.
  size_t flush_every;
  int64_t start_ns;
  uint32_t names = 12;
  bool drifting_clock = false;
};

inline void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

// A slice or sample as the test made it, on its host's clock.
struct Event {
  // The capture's id, once the track is stored.
  uint32_t track = 0;
  // Learnt from the store, which is free to choose it.
  uint32_t lane = 0;
  int64_t start_ns = 0;
  int64_t dur_ns = 0;
  int64_t correlation = 0;
  double value = 0;
  pb::SliceKind kind = pb::SLICE_KIND_UNSPECIFIED;
  std::string name;
  std::string args;
  bool inferred = false;

  int64_t end_ns() const { return start_ns + dur_ns; }
  int64_t taken_until_ns() const { return start_ns + std::max<int64_t>(dur_ns, 1); }
};

// Two processes that share two GPUs, with CPU threads and a counter. Most slices fall on one
// stream, so that it gets tiles of several levels.
class RandomCapture {
 public:
  RandomCapture(const Scenario& scenario, Rig& rig);

  // Sends the events up to this share of all, and flushes.
  void SendUpTo(double share);
  const std::vector<Event>& slices() const { return sent_slices_; }
  const std::vector<Event>& samples() const { return sent_samples_; }
  const pb::ClockMap& clock() const { return clock_; }

 private:
  struct Planned {
    TrackId track;
    Slice slice;
    bool has_args;
  };

  void Define();
  void Plan();

  Scenario scenario_;
  Rig& rig_;
  std::mt19937_64 random_;
  std::unique_ptr<agent::Encoder> encoder_;
  std::vector<pb::Shape> shapes_;
  pb::ClockMap clock_;
  std::vector<Planned> planned_;
  size_t sent_ = 0;
  std::vector<Event> sent_slices_;
  std::vector<Event> sent_samples_;
};

}  // namespace gputide::server
