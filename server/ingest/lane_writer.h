#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <span>

#include "proto/ingest.pb.h"
#include "server/store/capture_file.h"

namespace gputide::server {

// Puts blocks into lanes, so that no two slices of a lane ever overlap.
//
// A block that touches none of its lane's is stored as the bytes that came. A late one is merged
// into those that it touches, and slices that collide there go on to the next lane:
//
//   lane 0   [ a ]   [ b ]     [ c ]       late:  [x]   [ y ]
//   lane 0   [ a ][x][ b ]     [ c ]
//   lane 1              [ y ]
class LaneWriter {
 public:
  // Told of each run of slices that a lane has gained.
  using OnPlaced = std::function<void(LaneId lane, std::span<const Slice> slices)>;

  explicit LaneWriter(BlockTable& blocks) : blocks_(blocks) {}

  // `block` is `encoded`, decoded. Returns the slices for which the track has no lane left.
  Block Place(LaneId lane, const Block& block, const pb::EncodedBlock& encoded,
              const OnPlaced& on_placed);

  // Merges small blocks in the lanes that have gathered many, or with `all`, any.
  void Compact(bool all);
  // Look-ups and rewrites that blocks which touched others have taken so far.
  size_t merge_steps() const { return merge_steps_; }

 private:
  struct SmallBlocks {
    int count = 0;
    Span span;
  };

  // Returns the slices that collide.
  Block Fit(LaneId lane, const Block& block, const OnPlaced& on_placed);
  void MergeInto(const BlockInfo& stored, const Block& block, size_t begin, size_t end,
                 Block& collided, const OnPlaced& on_placed);
  void NoteSize(LaneId lane, const Block& block);
  void CompactLane(LaneId lane, Span span);

  BlockTable& blocks_;
  size_t merge_steps_ = 0;
  absl::flat_hash_map<int64_t, SmallBlocks> small_by_lane_;
};

}  // namespace gputide::server
