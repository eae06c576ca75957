#pragma once

#include <cstdint>
#include <string>

#include "proto/time_span.h"

namespace gputide::client {

// A range of time, which is not empty, laid across columns of a terminal.
struct Scale {
  Span range;
  int columns = 0;

  // In columns from the left edge. Only the distance from the range's start becomes a double.
  double Position(int64_t time_ns) const {
    return static_cast<double>(time_ns - range.start_ns) * columns /
           static_cast<double>(range.length_ns());
  }
  // The column that holds a time, or the nearest one.
  int Column(int64_t time_ns) const {
    return static_cast<int>(std::clamp(Position(time_ns), 0.0, columns - 1.0));
  }
};

// Two lines. Each label starts above its tick.
struct Axis {
  std::string labels;
  std::string ticks;
};

// With ticks at round offsets from `origin_ns`.
Axis DrawAxis(const Scale& scale, int64_t origin_ns);

}  // namespace gputide::client
