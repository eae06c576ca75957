#pragma once

#include <algorithm>
#include <cstdint>

#include "proto/limits.h"

namespace gputide {

// Half-open. The default is empty.
struct Span {
  int64_t start_ns = 0;
  int64_t end_ns = 0;

  static constexpr Span All() { return {-kMaxTimeNs, kMaxTimeNs}; }

  bool empty() const { return end_ns <= start_ns; }
  // All of time is one more than fits, and reads as the most that does.
  int64_t length_ns() const {
    const uint64_t length = static_cast<uint64_t>(end_ns) - static_cast<uint64_t>(start_ns);
    return empty() ? 0 : static_cast<int64_t>(length - (length >> 63));
  }
  bool Contains(int64_t time_ns) const { return start_ns <= time_ns && time_ns < end_ns; }
  bool Contains(Span other) const { return start_ns <= other.start_ns && other.end_ns <= end_ns; }
  bool Touches(Span other) const { return !Intersect(other).empty(); }

  Span Intersect(Span other) const {
    return {std::max(start_ns, other.start_ns), std::min(end_ns, other.end_ns)};
  }

  // The smallest span that holds both.
  Span Hull(Span other) const {
    if (empty()) return other;
    if (other.empty()) return *this;
    return {std::min(start_ns, other.start_ns), std::max(end_ns, other.end_ns)};
  }

  bool operator==(const Span&) const = default;
};

inline bool IsValidTime(int64_t time_ns) { return -kMaxTimeNs < time_ns && time_ns < kMaxTimeNs; }

inline bool IsValidInterval(int64_t start_ns, int64_t dur_ns) {
  return IsValidTime(start_ns) && dur_ns >= 0 && dur_ns <= kMaxDurationNs &&
         IsValidTime(start_ns + dur_ns);
}

}  // namespace gputide
