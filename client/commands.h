#pragma once

#include <vector>

#include "client/command.h"

namespace gputide::client {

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
  return {
      ImportCommand(),  //
      CapturesCommand(), RenameCommand(), RmCommand(),     TracksCommand(), SummaryCommand(),
      TimelineCommand(), TopCommand(),    SlicesCommand(), SqlCommand(),
  };
}

}  // namespace gputide::client
