#pragma once

#include <array>
#include <vector>

#include "server/store/bucket_tile.h"

// Busy time: the union of work over many lanes, never its sum. A busy track stores only tiles.
// Below them the union is taken from the lanes' own blocks, so late data needs no other repair.
namespace gputide::server {

struct BusyBucket {
  int64_t index = 0;
  int64_t busy_ns = 0;

  void Merge(const BusyBucket& later) { busy_ns += later.busy_ns; }

  static constexpr std::array kColumns = {Packing::kNoisy};
  // Idle time is stored, since on a saturated GPU it is mostly zero.
  std::array<uint64_t, 1> Pack(int level) const {
    return {ZigZag((int64_t{1} << level) - busy_ns)};
  }
  static BusyBucket Unpack(int64_t index, int level, const std::array<uint64_t, 1>& fields) {
    return {index, (int64_t{1} << level) - UnZigZag(fields[0])};
  }
};

// The lanes behind a busy track: those with work, or if there are none, those with work periods.
// A process that is alone on its GPU shares the GPU's tiles.
Series BusySeries(const Layout& layout, TrackId busy_track);
// The kinds of slice that count towards it.
KindSet BusyKinds(const Series& series);

// `span` is aligned to the level.
std::vector<BusyBucket> BusyBuckets(CaptureFile& file, const Series& series, int level, Span span);
// Exact, for any span.
int64_t BusyTime(CaptureFile& file, const Series& series, Span span);

}  // namespace gputide::server
