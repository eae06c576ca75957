#pragma once

#include <string>
#include <vector>

#include "client/options.h"
#include "proto/status.h"

namespace gputide::client {

struct Command;

struct Invocation {
  // Null if the user only asked for `text`: help, or the version.
  const Command* command = nullptr;
  std::string text;
};

// Hands each option its values. The program's own options may stand before or after the command.
// Every error is wrong usage.
StatusOr<Invocation> ParseCommandLine(const std::vector<std::string>& arguments,
                                      const std::vector<Option>& program_options,
                                      const std::vector<Command>& commands);

}  // namespace gputide::client
