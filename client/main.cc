#include <csignal>

#include "client/command_line.h"
#include "client/commands.h"

namespace gputide::client {
namespace {

Status Run(const std::vector<std::string>& arguments, Console& console) {
  Location location;
  const std::vector<Option> options = {
      Text("--server", "HOST:PORT", "Use this server (or set GPUTIDE_SERVER)", location.server),
      Path(Text("--data", "DIR", "Use this data folder (or set GPUTIDE_DATA)", location.data_dir))};
  const std::vector<Command> commands = AllCommands();
  const std::vector<std::string> help = {"--help"};
  ASSIGN_OR_RETURN(const Invocation invocation,
                   ParseCommandLine(arguments.empty() ? help : arguments, options, commands));
  if (invocation.command == nullptr) {
    RETURN_IF_ERROR(console.Write(invocation.text));
    return arguments.empty() ? UsageError("no command was given") : console.Flush();
  }
  if (!location.server.empty() && !location.data_dir.empty()) {
    return UsageError("give --server or --data, not both");
  }

  Session session(location, console);
  if (!invocation.command->activity.empty()) console.StartProgress(invocation.command->activity);
  Status status = invocation.command->run(session);
  status.Update(console.Flush());
  session.Close();
  console.EndProgress();
  return status;
}

int Main(const std::vector<std::string>& arguments) {
  // Such writes are to fail, so that an embedded server still shuts down. A handler, unlike
  // SIG_IGN, is not passed on to other programs.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int /*signal*/) {});
  Console console;
  const Status status = Run(arguments, console);
  if (status.ok() || console.reader_left()) return 0;
  console.Note("gputide: " + MessageOf(status));
  return IsUsageError(status) ? 2 : 1;
}

}  // namespace
}  // namespace gputide::client

int main(int argc, char** argv) { return gputide::client::Main({argv + 1, argv + argc}); }
