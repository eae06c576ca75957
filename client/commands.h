#pragma once

#include <vector>

#include "client/command.h"

namespace gputide::client {

Command OpenCommand();
Command ImportCommand();
Command CapturesCommand();
Command RenameCommand();
Command RmCommand();
Command TracksCommand();
Command SummaryCommand();
Command TimelineCommand();
Command TopCommand();
Command SlicesCommand();
Command SqlCommand();

// In the order of the help.
inline std::vector<Command> AllCommands() {
  // clang-format off
  return {
      OpenCommand(),
      ImportCommand(),
      CapturesCommand(),
      RenameCommand(),
      RmCommand(),
      TracksCommand(),
      SummaryCommand(),
      TimelineCommand(),
      TopCommand(),
      SlicesCommand(),
      SqlCommand(),
  };
  // clang-format on
}

}  // namespace gputide::client
