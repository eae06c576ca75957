#include "proto/clock_map.h"

#include <random>

#include "tests/support/status_matchers.h"

namespace gputide {
namespace {

pb::ClockMap MapOf(const std::vector<std::pair<int64_t, int64_t>>& points) {
  pb::ClockMap map;
  for (const auto& [host_ns, capture_ns] : points) {
    pb::ClockMap::Point& point = *map.add_points();
    point.set_host_ns(host_ns);
    point.set_capture_ns(capture_ns);
  }
  return map;
}

TEST(ClockMap, InterpolatesExactlyAtEpochSizedTimes) {
  constexpr int64_t kEpochNs = 1'798'761'600'000'000'001;
  const pb::ClockMap map = MapOf({{1000, kEpochNs}, {1'000'001'000, kEpochNs + 1'000'100'000}});
  EXPECT_EQ(ToCaptureTime(map, 0), kEpochNs - 1000);
  EXPECT_EQ(ToCaptureTime(map, 500'001'000), kEpochNs + 500'050'000);
  EXPECT_EQ(ToCaptureTime(map, 1'000'001'007), kEpochNs + 1'000'100'007);
}

TEST(ClockMap, HostTimeIsTheFirstThatMapsThereOrLater) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<std::pair<int64_t, int64_t>> points = {{-20, static_cast<int64_t>(random() % 40)}};
    while (points.size() < 4) {
      points.emplace_back(points.back().first + 1 + (random() % 30),
                          points.back().second + 1 + (random() % 30));
    }
    const pb::ClockMap map = MapOf(points);
    for (int64_t capture_ns = -50; capture_ns < 200; ++capture_ns) {
      const int64_t host_ns = ToHostTime(map, capture_ns);
      ASSERT_GE(ToCaptureTime(map, host_ns), capture_ns);
      ASSERT_LT(ToCaptureTime(map, host_ns - 1), capture_ns);
    }
  }
}

TEST(ClockMap, OneThatRunsBackwardIsRefused) {
  EXPECT_THAT(ValidateClockMap(MapOf({{0, 10}, {5, 9}})), test::FailsWith("ascend"));
}

}  // namespace
}  // namespace gputide
