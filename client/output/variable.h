#pragma once

#include <cstdlib>
#include <string>

namespace gputide::client {

// An environment variable. Empty if it is not set.
inline std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace gputide::client
