#pragma once

#include "agent/formats/io/format.h"

// Chrome's trace-event JSON, with the conventions of PyTorch's Kineto, XLA and rocprof v1.
//
//   text -> DocumentReader -> Collector -> Trace (sorted, partly on disk) -> Sweep -> Encoder
namespace gputide::agent::chrome {

extern const Format kFormat;

}  // namespace gputide::agent::chrome
