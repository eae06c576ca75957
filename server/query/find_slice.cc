#include "proto/clock_map.h"
#include "server/query/losses.h"
#include "server/query/reading.h"

namespace gputide::server {
namespace {

// `at` holds the host times that map to the time asked about: usually one.
std::optional<Slice> Find(BlockTable& blocks, LaneId lane, Span at,
                          pb::FindSliceRequest::Where where) {
  switch (where) {
    case pb::FindSliceRequest::PREVIOUS:
      return blocks.Edge(lane, {-kMaxTimeNs, at.start_ns}, Direction::kBackward);
    case pb::FindSliceRequest::NEXT: {
      const auto first = blocks.Edge(lane, {at.end_ns, kMaxTimeNs}, Direction::kForward);
      if (!first || first->start_ns >= at.end_ns) return first;
      return blocks.Edge(lane, {first->extent().end_ns, kMaxTimeNs}, Direction::kForward);
    }
    default:
      return blocks.Edge(lane, {at.start_ns, std::max(at.end_ns, at.start_ns + 1)},
                         Direction::kForward);
  }
}

}  // namespace

Status Answer(const QueryContext& context, const pb::FindSliceRequest& request,
              pb::FindSliceResponse& response) {
  return ReadCapture(context, request.capture(), [&](CaptureFile& file) -> Status {
    ASSIGN_OR_RETURN(const Track* track, FindTrack(file.layout(), request.track_id()));
    const int64_t time_ns = std::clamp(request.time_ns(), -kMaxTimeNs, kMaxTimeNs - 1);
    Span searched{time_ns, time_ns + 1};
    if (track->info.type() == pb::Track::SLICES && request.lane() < track->lanes.size()) {
      const Lane& lane = track->lanes[request.lane()];
      const Span at = ToHostSpan(file.layout().ClockOf(lane.id.track), searched);
      const auto found = Find(file.blocks(), lane.id, at, request.where());
      if (auto slice = found ? DescribeAt(file, lane, found->start_ns, false) : std::nullopt) {
        searched = searched.Hull({slice->start_ns(), slice->start_ns() + 1});
        *response.mutable_slice() = *std::move(slice);
      }
    }
    response.set_lost(CountLost(file, searched));
    return Ok();
  });
}

}  // namespace gputide::server
