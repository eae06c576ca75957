#include "client/chart/buckets.h"

#include <absl/numeric/int128.h>

#include "proto/time_span.h"

namespace gputide::client {

std::vector<Bucket> AllBuckets(const pb::TimelineRow& row, int64_t bucket_ns) {
  std::vector<Bucket> buckets(row.bucket_count());
  const pb::WideSlices& wide = row.slices();
  for (int i = 0; i < wide.offset_ns_size(); ++i) {
    const auto dur_ns = static_cast<int64_t>(wide.dur_ns(i));
    const Span slice{wide.offset_ns(i), wide.offset_ns(i) + dur_ns};
    for (int64_t index = std::max<int64_t>(slice.start_ns / bucket_ns, 0);
         index < std::ssize(buckets) && index * bucket_ns < slice.end_ns; ++index) {
      const Span span{index * bucket_ns, (index + 1) * bucket_ns};
      Bucket& bucket = buckets[index];
      bucket.busy_ns += span.Intersect(slice).length_ns();
      // Two wide slices of a lane cannot start in one bucket.
      if (span.Contains(slice.start_ns)) bucket = {1, bucket.busy_ns, dur_ns, wide.label(i)};
    }
  }
  const pb::SliceBuckets& sent = row.buckets();
  for (int i = 0; i < sent.index_size(); ++i) {
    Bucket& bucket = buckets.at(sent.index(i));
    bucket = {.busy_ns = static_cast<int64_t>(sent.busy_ns(i))};
    if (sent.count().empty()) continue;
    bucket.count = sent.count(i);
    bucket.longest_dur_ns = static_cast<int64_t>(sent.longest_dur_ns(i));
    bucket.longest_label = sent.longest_label(i);
  }
  return buckets;
}

int64_t TimeAt(const pb::TimelineRow& row, int64_t bucket_ns, int64_t offset_ns) {
  const absl::int128 capture_ns = absl::int128(row.span().end_ns()) - row.span().start_ns();
  const absl::int128 host_ns = absl::int128(bucket_ns) * std::max(row.bucket_count(), 1U);
  return static_cast<int64_t>(row.span().start_ns() + offset_ns * capture_ns / host_ns);
}

}  // namespace gputide::client
