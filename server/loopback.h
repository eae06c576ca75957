#pragma once

#include <cstdint>
#include <string>

#include "proto/status.h"

namespace gputide::server {

struct ListenAddress {
  // Numeric, without brackets.
  std::string ip;
  uint16_t port = 0;

  std::string ToString() const;
};

// Reads HOST:PORT, and refuses any host but loopback: nothing checks yet who is calling.
StatusOr<ListenAddress> ParseLoopbackAddress(const std::string& text);

}  // namespace gputide::server
