#pragma once

#include "client/output/rows.h"
#include "proto/ids.h"
#include "proto/query.pb.h"

namespace gputide::client {

Status PrintCaptures(const pb::ListCapturesResponse& list, Format format, Console& console);

}  // namespace gputide::client
