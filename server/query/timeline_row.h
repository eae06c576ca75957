#pragma once

#include "proto/query.pb.h"
#include "server/store/capture_file.h"

namespace gputide::server {

// Fills a row whose track, lane and place are set, with buckets of 2^level ns.
void FillRow(CaptureFile& file, int level, pb::TimelineRow& row);

}  // namespace gputide::server
