#include "server/store/slice_buckets.h"

namespace gputide::server {
namespace {

void FoldSpill(Span spill, int level, std::vector<SliceBucket>& buckets) {
  SplitIntoBuckets(spill, level, [&](int64_t index, Span part) {
    Fold({.index = index, .busy_ns = part.length_ns()}, buckets);
  });
}

[[gnu::flatten]] void FoldSlices(std::span<const Slice> slices, ShapeLabels labels, int level,
                                 Span span, std::vector<SliceBucket>& buckets) {
  const Slice* next = slices.data();
  const Slice* const end = next + slices.size();
  if (next->start_ns < span.start_ns) FoldSpill(next++->extent().Intersect(span), level, buckets);
  while (next != end) {
    const Slice* const first = next;
    const int64_t index = first->start_ns >> level;
    const int64_t bucket_end_ns = std::min(BucketSpan(index, level).end_ns, span.end_ns);
    int64_t longest_at = 0;
    int64_t longest_ns = 0;
    int64_t sum_ns = 0;
    for (int64_t at = 0; next != end && next->start_ns < bucket_end_ns; ++next, ++at) {
      sum_ns += next->dur_ns;
      // A mask, since a branch on which is longer would often be mispredicted.
      longest_at += (at - longest_at) & ((longest_ns - next->dur_ns) >> 63);
      longest_ns = std::max(longest_ns, next->dur_ns);
    }
    const Slice* const longest = first + longest_at;
    // Slices of a lane do not overlap, so only the last can reach beyond the bucket.
    const Span spill{bucket_end_ns, next[-1].end_ns()};
    Fold({.index = index,
          .count = static_cast<uint64_t>(next - first),
          .busy_ns = sum_ns - spill.length_ns(),
          .longest_start_ns = longest->start_ns,
          .longest_dur_ns = longest_ns,
          .longest_label = labels.Of(*longest),
          .longest_inferred = longest->inferred},
         buckets);
    FoldSpill(spill.Intersect(span), level, buckets);
  }
}

}  // namespace

void SliceBucket::Merge(const SliceBucket& later) {
  const SliceBucket earlier = *this;
  if (count == 0 || later.longest_dur_ns > longest_dur_ns) *this = later;
  count = earlier.count + later.count;
  busy_ns = earlier.busy_ns + later.busy_ns;
}

std::array<uint64_t, 5> SliceBucket::Pack(int level) const {
  return {count, static_cast<uint64_t>(busy_ns), LongestOffset(level),
          static_cast<uint64_t>(longest_dur_ns),
          (uint64_t{Raw(longest_label)} << 1) | (longest_inferred ? 1 : 0)};
}

SliceBucket SliceBucket::Unpack(int64_t index, int level, const std::array<uint64_t, 5>& fields) {
  return {.index = index,
          .count = fields[0],
          .busy_ns = static_cast<int64_t>(fields[1]),
          .longest_start_ns = static_cast<int64_t>((index << level) + fields[2]),
          .longest_dur_ns = static_cast<int64_t>(fields[3]),
          .longest_label = static_cast<LabelId>(fields[4] >> 1),
          .longest_inferred = (fields[4] & 1) != 0};
}

std::vector<SliceBucket> SliceBuckets(CaptureFile& file, const Lane& lane, int level, Span span) {
  const ShapeLabels labels = file.layout().LabelsOf(lane.feed);
  return CollectBuckets<SliceBucket>(
      file, Series::Of(TileKind::kSlices, lane), level, span,
      [&](Span part, std::vector<SliceBucket>& buckets) {
        file.blocks().Scan(lane.id, part, Detail::kTimes, Direction::kForward, [&](const Run& run) {
          FoldSlices(run.slices, labels, level, part, buckets);
          return true;
        });
      });
}

}  // namespace gputide::server
