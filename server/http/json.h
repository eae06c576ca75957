#pragma once

#include <google/protobuf/message.h>

#include <limits>
#include <string>

namespace gputide::server::http {

// One line of proto3 JSON, with the .proto's field names and with default values. It stops short
// soon after passing `max_bytes`.
//
// Protobuf's own printer is this one's oracle in tests. To print defaults it first builds a tree,
// which for a timeline takes a hundred times the message's size.
std::string JsonLine(const google::protobuf::Message& message,
                     size_t max_bytes = std::numeric_limits<size_t>::max());

}  // namespace gputide::server::http
