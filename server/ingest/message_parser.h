#pragma once

#include <string_view>

#include "proto/ids.h"
#include "proto/ingest.pb.h"
#include "proto/status.h"

namespace gputide::server {

// Two bytes on the wire can take a hundred in memory, so this counts a message's parts, and
// refuses one with too many, before it parses it.
StatusOr<pb::AgentMessage> ParseAgentMessage(std::string_view bytes);

}  // namespace gputide::server
