#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "server/store/tile_tree.h"

namespace gputide::server {

// Keeps a capture's tiles right, and decides when to build them. Must be discarded after a failed
// transaction.
//
// A tree is built once enough has been added to it, and only up to where its data has reached, so
// that slices arriving in order never have a tile built twice.
class Tiler {
 public:
  explicit Tiler(CaptureFile& file) : file_(file) {}

  // Must be told of every slice that a lane gains, in the same transaction.
  void Invalidate(LaneId lane, KindSet kinds, Span extent, size_t count);

  // These need a layout that is up to date.
  void BuildDue();
  void BuildAll();

 private:
  struct Tree {
    SeriesId id;
    TileBounds bounds;
    uint64_t new_slices = 0;
    // What the last build cost, and when it was.
    uint64_t slices_decoded = 0;
    int64_t revision = 0;
  };

  Tree& TreeOf(SeriesId id);
  void Invalidate(SeriesId id, Span extent, size_t count);
  void Build(SeriesId id, bool to_the_end);

  CaptureFile& file_;
  absl::flat_hash_map<int64_t, Tree> trees_;
  absl::flat_hash_set<int64_t> due_;
};

}  // namespace gputide::server
