#pragma once

#include <absl/container/flat_hash_map.h>

#include "server/ingest/lane_writer.h"

namespace gputide::server {

// What a batch has cost so far. A few bytes can stand for a full block, or collide on every lane,
// so its size alone bounds neither time nor memory.
class BatchCost {
 public:
  BatchCost(const Layout& layout, const LaneWriter& writer)
      : layout_(layout),
        writer_(writer),
        steps_before_(writer.merge_steps()),
        lanes_(layout.lane_count()) {}

  void AddBlock(const Block& block) {
    slices_ += block.size();
    args_bytes_ += block.args.size();
  }
  void AddLane(LaneId lane);
  Status Check() const;

 private:
  const Layout& layout_;
  const LaneWriter& writer_;
  const size_t steps_before_;
  size_t slices_ = 0;
  size_t args_bytes_ = 0;
  size_t lanes_;
  absl::flat_hash_map<TrackId, size_t> lanes_of_track_;
};

}  // namespace gputide::server
