#include "agent/tracking/time_filter.h"

#include <algorithm>
#include <vector>

namespace gputide::agent {
namespace {

constexpr int64_t kMinuteNs = 60'000'000'000;
constexpr int64_t kHourNs = 60 * kMinuteNs;
constexpr int64_t kMaxSilenceNs = kHourNs * 24 * 7;
// So many events that agree are no accident.
constexpr uint64_t kCrowd = 100;

int64_t Gap(Span a, Span b) { return std::max(a.start_ns - b.end_ns, b.start_ns - a.end_ns); }

}  // namespace

TimeFilter TimeCensus::MakeFilter(int64_t base_ns) const {
  const Cluster body = Body();
  const int64_t length_ns = body.span.length_ns();
  const int64_t from_zero_ns = Gap(body.span, {0, 0});
  const bool zero_stands_out = base_ns != 0 || (body.count > 1 && from_zero_ns / 10 > length_ns);

  TimeFilter filter;
  filter.base_ns_ = base_ns;
  // A format may refine a time after it was counted.
  filter.starts_ = {body.span.start_ns - kMinuteNs, body.span.end_ns + kMinuteNs};
  filter.zero_is_real_ = from_zero_ns <= (zero_stands_out ? kMinuteNs : kMaxSilenceNs);
  filter.last_end_ns_ = body.span.end_ns + kMaxSilenceNs;
  // A garbage duration on a kernel would also falsify busy time, so less is allowed.
  filter.last_work_end_ns_ = body.count >= kCrowd && length_ns < kMaxSilenceNs / 1000
                                 ? body.span.end_ns + std::max(kHourNs, 1000 * length_ns)
                                 : filter.last_end_ns_;
  return filter;
}

TimeCensus::Cluster TimeCensus::Body() const {
  std::vector<Cluster> clusters;
  for (const auto& [index, bucket] : buckets_) {
    if (clusters.empty() || Gap(clusters.back().span, bucket.span) > kMaxSilenceNs) {
      clusters.emplace_back();
    }
    clusters.back().Absorb(bucket);
  }
  if (clusters.empty()) return {};

  const Cluster& largest = *std::ranges::max_element(clusters, {}, &Cluster::count);
  Cluster body = largest;
  for (const Cluster& other : clusters) {
    if (&other != &largest && other.count >= kCrowd &&
        Gap(largest.span, other.span) <= kMaxDurationNs) {
      body.Absorb(other);
    }
  }
  return body;
}

}  // namespace gputide::agent
