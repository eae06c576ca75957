#pragma once

#include <vector>

#include "proto/query.pb.h"
#include "server/store/capture_file.h"

// Fills one row of a timeline. `span` is on the host's clock, and aligned to the level.
namespace gputide::server {

void FillSliceRow(CaptureFile& file, const Lane& lane, int level, Span span, pb::TimelineRow& row);
void FillCounterRow(CaptureFile& file, const Track& track, int level, Span span,
                    pb::TimelineRow& row);
void FillBusyRow(CaptureFile& file, const Track& track, int level, Span span, pb::TimelineRow& row);

}  // namespace gputide::server
