#pragma once

#include <array>
#include <vector>

#include "server/store/bucket_tile.h"

namespace gputide::server {

struct SliceBucket {
  int64_t index = 0;
  // Of the slices that start in it.
  uint64_t count = 0;
  // Of all that touch it, within it.
  int64_t busy_ns = 0;
  // The first of the longest that start in it. Its duration and label are 0 if none does.
  int64_t longest_start_ns = 0;
  int64_t longest_dur_ns = 0;
  LabelId longest_label = LabelId::kNone;
  bool longest_inferred = false;

  // From the bucket's start.
  uint64_t LongestOffset(int level) const {
    return count == 0 ? 0 : longest_start_ns - (index << level);
  }
  void Merge(const SliceBucket& later);

  static constexpr std::array kColumns = {Packing::kBits, Packing::kBits, Packing::kBits,
                                          Packing::kBits, Packing::kBits};
  std::array<uint64_t, 5> Pack(int level) const;
  static SliceBucket Unpack(int64_t index, int level, const std::array<uint64_t, 5>& fields);
};

// What grouping the lane's slices by `start_ns >> level` would give, at a cost that follows the
// number of buckets. `span` is aligned to the level.
std::vector<SliceBucket> SliceBuckets(CaptureFile& file, const Lane& lane, int level, Span span);

}  // namespace gputide::server
