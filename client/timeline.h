#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "client/capture_view.h"

namespace gputide::client {

struct TimelineJob {
  const CaptureView& view;
  // Not empty.
  Span range;
  std::vector<TrackPlace> tracks;
  // Of each track.
  uint32_t max_lanes = 0;

  // Asks for one track's rows a few lanes at a time, to bound the memory that they take.
  Status Fetch(const TrackPlace& place, uint32_t width,
               const std::function<Status(const pb::TimelineResponse&)>& use) const;
};

// `width` is that of the whole picture, 30 or more. GPUs' busy rows do not count towards
// `max_tracks`.
Status DrawTimeline(const TimelineJob& job, const pb::SummaryResponse& summary, int width,
                    int64_t max_tracks, Console& console);

}  // namespace gputide::client
