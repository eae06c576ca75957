#include "server/ingest/batch_cost.h"

namespace gputide::server {

void BatchCost::AddLane(LaneId lane) {
  size_t& known =
      lanes_of_track_.try_emplace(lane.track, layout_.track(lane.track).lanes.size()).first->second;
  for (; known <= lane.lane; ++known) ++lanes_;
}

Status BatchCost::Check() const {
  if (slices_ > kMaxBatchSlices) return Invalid("it has more than {} slices", kMaxBatchSlices);
  if (args_bytes_ > kMaxBatchArgsBytes) {
    return Invalid("its arguments unpack to over {} MiB", kMaxBatchArgsBytes >> 20);
  }
  if (writer_.merge_steps() - steps_before_ > kMaxBatchMergeSteps) {
    return Invalid("its slices collide with stored blocks over {} times; send smaller batches",
                   kMaxBatchMergeSteps);
  }
  if (lanes_ > kMaxLanesInCapture)
    return Invalid("the capture has more than {} lanes", kMaxLanesInCapture);
  return Ok();
}

}  // namespace gputide::server
