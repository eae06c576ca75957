#pragma once

#include <map>
#include <vector>

#include "tests/server/random_capture.h"

namespace gputide::server {

// Answers each query by looking at every slice. `lost` is left at 0.
class Oracle {
 public:
  // `stored` is the store's own list of all slices, with arguments. Throws unless it holds exactly
  // the slices that were sent, in order, and none overlap on a lane.
  Oracle(const RandomCapture& capture, const std::vector<pb::Slice>& stored,
         const pb::ListTracksResponse& tracks);

  // In the order of pages.
  const std::vector<Event>& slices() const { return slices_; }
  pb::Slice Describe(const Event& slice) const;

  // Takes the row's place and the ids of labels from `answer`.
  pb::TimelineRow Row(const pb::TimelineResponse& answer, const pb::TimelineRow& row) const;
  std::vector<const Event*> Select(const pb::SliceFilter& filter) const;
  // By name and kind.
  std::vector<pb::NameTotal> Totals(const pb::SliceFilter& filter) const;
  pb::FindSliceResponse Find(const pb::FindSliceRequest& request) const;
  std::vector<pb::RelatedSlice> Correlated(const Event& own) const;
  pb::GpuSummary Summary(uint32_t gpu_id, const pb::Range& range) const;

 private:
  Span OnHost(const pb::Range& range) const;
  std::vector<const Event*> Work(uint32_t gpu_id, uint32_t process_id) const;
  void FillSlices(const pb::TimelineResponse& answer, Span span, pb::TimelineRow& row) const;
  void FillCounter(Span span, int64_t bucket_ns, pb::TimelineRow& row) const;

  std::vector<Event> slices_;
  // In the order of time, then arrival.
  std::vector<Event> samples_;
  pb::ClockMap clock_;
  std::map<uint32_t, pb::Track> tracks_;
};

}  // namespace gputide::server
