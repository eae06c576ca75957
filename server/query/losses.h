#pragma once

#include <functional>

#include "server/store/capture_file.h"

// Spans here are on the capture's clock.
namespace gputide::server {

// Visits the losses that touch `span`, with their advice.
void ForEachLoss(CaptureFile& file, Span span, const std::function<void(pb::Loss loss)>& visit);

// What was lost in `span`. The first 1,000 losses go into `list`, unless that is null.
uint64_t CountLost(CaptureFile& file, Span span,
                   google::protobuf::RepeatedPtrField<pb::Loss>* list = nullptr);

}  // namespace gputide::server
