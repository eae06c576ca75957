#pragma once

#include "agent/formats/io/format.h"

namespace gputide::agent {

// Reads the input in the format that its content shows.
Status ReadAnyFormat(Input& input, const ReadContext& context);

}  // namespace gputide::agent
