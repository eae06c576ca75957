#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "proto/time_span.h"

namespace gputide::agent {

// What profilers write for a time that they failed to measure: 0, or 1 or -1 of their unit.
inline bool IsAboutZero(int64_t time_ns) { return -1000 <= time_ns && time_ns <= 1000; }

// Tells a file's real times from those that a profiler failed to measure. docs/importing.md gives
// the rules. Times are the file's own, before its base time is added.
class TimeFilter {
 public:
  // The capture's time for an event that is believed.
  std::optional<int64_t> Accept(int64_t start_ns, int64_t dur_ns, bool is_work) const {
    const bool believed = (IsAboutZero(start_ns) ? zero_is_real_ : starts_.Contains(start_ns)) &&
                          start_ns + dur_ns <= (is_work ? last_work_end_ns_ : last_end_ns_);
    if (!believed || !IsValidInterval(base_ns_ + start_ns, dur_ns)) return std::nullopt;
    return base_ns_ + start_ns;
  }

 private:
  friend class TimeCensus;

  int64_t base_ns_ = 0;
  Span starts_;
  bool zero_is_real_ = true;
  int64_t last_end_ns_ = 0;
  int64_t last_work_end_ns_ = 0;
};

// Notes when a file's events start, in memory that does not grow with their number.
class TimeCensus {
 public:
  // The time must be valid.
  void Add(int64_t start_ns) {
    if (IsAboutZero(start_ns)) return;
    if (recent_ == nullptr || start_ns >> kBucketBits != recent_->span.start_ns >> kBucketBits) {
      recent_ = &buckets_[start_ns >> kBucketBits];
    }
    recent_->Absorb({{start_ns, start_ns + 1}, 1});
  }

  TimeFilter MakeFilter(int64_t base_ns) const;

 private:
  // About 20 hours.
  static constexpr int kBucketBits = 46;

  struct Cluster {
    Span span;
    uint64_t count = 0;

    void Absorb(const Cluster& other) {
      span = span.Hull(other.span);
      count += other.count;
    }
  };

  Cluster Body() const;

  std::map<int64_t, Cluster> buckets_;
  Cluster* recent_ = nullptr;
};

}  // namespace gputide::agent
