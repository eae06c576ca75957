#include "proto/clock_map.h"

#include <algorithm>
#include <iterator>

namespace gputide {
namespace {

using Point = pb::ClockMap::Point;
using Coordinate = int64_t (Point::*)() const;

int64_t Interpolate(const pb::ClockMap& map, Coordinate from, Coordinate to, int64_t time_ns,
                    bool round_up) {
  const auto& points = map.points();
  if (points.empty() || !IsValidTime(time_ns)) return std::clamp(time_ns, -kMaxTimeNs, kMaxTimeNs);
  const auto next = std::partition_point(
      points.begin(), points.end(), [&](const Point& point) { return (point.*from)() <= time_ns; });
  const Point& anchor = next == points.begin() ? *next : *std::prev(next);
  __int128_t distance = __int128_t{time_ns} - (anchor.*from)();
  if (next != points.begin() && next != points.end()) {
    const int64_t run = ((*next).*from)() - (anchor.*from)();
    const int64_t rise = ((*next).*to)() - (anchor.*to)();
    distance = (distance * rise + (round_up ? run - 1 : 0)) / run;
  }
  return static_cast<int64_t>(
      std::clamp<__int128_t>((anchor.*to)() + distance, -kMaxTimeNs + 1, kMaxTimeNs - 1));
}

}  // namespace

Status ValidateClockMap(const pb::ClockMap& map) {
  if (map.points_size() > kMaxClockPoints) {
    return Invalid("a clock map has {} points; the limit is {}", map.points_size(),
                   kMaxClockPoints);
  }
  const Point* last = nullptr;
  for (const Point& point : map.points()) {
    if (!IsValidTime(point.host_ns()) || !IsValidTime(point.capture_ns()) ||
        (last != nullptr &&
         (point.host_ns() <= last->host_ns() || point.capture_ns() <= last->capture_ns()))) {
      return Invalid("a clock map's points must be valid times that ascend on both clocks");
    }
    last = &point;
  }
  return Ok();
}

int64_t ToCaptureTime(const pb::ClockMap& map, int64_t host_ns) {
  return Interpolate(map, &Point::host_ns, &Point::capture_ns, host_ns, /*round_up=*/false);
}

int64_t ToHostTime(const pb::ClockMap& map, int64_t capture_ns) {
  return Interpolate(map, &Point::capture_ns, &Point::host_ns, capture_ns, /*round_up=*/true);
}

Span ToCaptureSpan(const pb::ClockMap& map, Span host) {
  if (host.empty()) return {};
  return {ToCaptureTime(map, host.start_ns), ToCaptureTime(map, host.end_ns - 1) + 1};
}

Span ToHostSpan(const pb::ClockMap& map, Span capture) {
  return {ToHostTime(map, capture.start_ns), ToHostTime(map, capture.end_ns)};
}

}  // namespace gputide
