#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <tuple>

#include "agent/formats/chrome/slice_recorder.h"
#include "agent/formats/chrome/trace.h"

namespace gputide::agent::chrome {

// Pairs begin and end events, which may come in any order, into slices.
class RangeMatcher {
 public:
  enum class Side : uint8_t { kBegin, kEnd };

  explicit RangeMatcher(Trace& trace)
      : trace_(trace), edges_(trace.scratch_dir, Trace::kLesserBytes) {}

  // Only events with equal keys pair up. `event` has no duration.
  void Add(uint64_t key, Side side, const SliceEvent& event);
  Status Match(const TimeFilter& times, SliceRecorder& recorder);

 private:
  // Its payload holds the event's text.
  struct Edge {
    uint64_t key;
    int64_t time_ns;
    uint64_t offset;
    ThreadIndex thread;
    Side side;

    bool operator<(const Edge& other) const {
      return std::tie(key, time_ns, offset) < std::tie(other.key, other.time_ns, other.offset);
    }
  };

  struct Open {
    Edge edge;
    std::string payload;
  };

  void Begin(const Edge& edge, std::string_view payload, const TimeFilter& times);
  Status End(const Edge& edge, std::string_view payload, const TimeFilter& times,
             SliceRecorder& recorder);
  std::deque<Open>::iterator FindBegin(const Edge& end, std::string_view name);
  void AbandonOldest(const TimeFilter& times);
  void Lose(pb::LossReason reason, const Edge& edge, std::string_view cause,
            const TimeFilter& times);

  Trace& trace_;
  ExternalSorter<Edge> edges_;
  std::string payload_;
  std::vector<Argument> arguments_;
  // Of the current key, newest last.
  std::deque<Open> open_;
  size_t open_bytes_ = 0;
};

}  // namespace gputide::agent::chrome
