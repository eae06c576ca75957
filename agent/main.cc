#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "agent/agent.h"

namespace gputide::agent {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

struct Flags {
  std::string server;
  std::vector<std::string> labels;
  std::string progress;
  ImportOptions import;
};

// Empty without a home.
std::filesystem::path DefaultStateDir() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return std::filesystem::path(state) / "gputide";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home == '/') return std::filesystem::path(home) / ".local/state/gputide";
  return {};
}

void Describe(CLI::App& app, Flags& flags) {
  app.set_version_flag("--version", GPUTIDE_VERSION);
  app.add_option("--server", flags.server, "The server: HOST:PORT or unix:PATH")
      ->required()
      ->type_name("ADDRESS");
  app.add_option("--state", flags.import.scratch_dir,
                 "Where a large trace waits to be sorted (default: ~/.local/state/gputide)")
      ->type_name("DIR");
  app.add_option("--host", flags.import.host, "The host that all the files come from")
      ->type_name("NAME");
  app.add_option("--label", flags.labels, "A label for the host; may be repeated")
      ->type_name("K=V")
      ->allow_extra_args(false)
      ->check([](const std::string& label) {
        const size_t equals = label.find('=');
        return equals == 0 || equals == std::string::npos ? "a label has the form KEY=VALUE" : "";
      });
  app.add_option("--name", flags.import.name, "The capture's name (default: the first file's)")
      ->type_name("NAME");
  app.add_option("--shown-as", flags.import.shown_as,
                 "What to call the file, if it is a pipe or a copy")
      ->type_name("NAME");
  app.add_option("--progress", flags.progress, "Print progress and the result as lines of JSON")
      ->check(CLI::IsMember({"json"}));
  app.add_option("FILE", flags.import.files, "Trace files, which make one capture");
}

std::string Quoted(const std::string& text) {
  google::protobuf::Value value;
  value.set_string_value(text);
  std::string json;
  return google::protobuf::util::MessageToJsonString(value, &json).ok() ? json : "\"\"";
}

void PrintLine(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

int Run(Flags& flags) {
  ImportOptions& options = flags.import;
  if (options.scratch_dir.empty()) options.scratch_dir = DefaultStateDir();
  for (const std::string& label : flags.labels) {
    const size_t equals = label.find('=');
    options.labels[label.substr(0, equals)] = label.substr(equals + 1);
  }
  const bool as_json = !flags.progress.empty();
  if (as_json) {
    options.on_progress = [printed = -1](const ImportProgress& progress) mutable {
      const int percent = static_cast<int>(progress.fraction * 100);
      if (std::exchange(printed, percent) == percent) return;
      PrintLine(fmt::format(R"({{"progress":{}}})", percent / 100.0));
    };
  }

  const StatusOr<pb::Capture> capture = Import(Channel::Dial(flags.server), options);
  if (!capture.ok()) {
    const std::string message = MessageOf(capture.status());
    if (as_json) {
      PrintLine(fmt::format(R"({{"error":{}}})", Quoted(message)));
    } else {
      fmt::print(stderr, "gputide-agent: {}\n", message);
    }
    return kFailure;
  }
  PrintLine(as_json ? fmt::format(R"({{"capture":{{"id":{},"name":{}}}}})", Quoted(capture->id()),
                                  Quoted(capture->name()))
                    : fmt::format("{}: {} slices, {} samples, {} lost", capture->name(),
                                  capture->slices(), capture->samples(), capture->lost()));
  return 0;
}

int Main(int argc, char** argv) {
  CLI::App app("Sends GPU traces to a gputide server.", "gputide-agent");
  Flags flags;
  Describe(app, flags);
  try {
    app.parse(argc, argv);
    if (flags.import.files.empty()) {
      throw CLI::ValidationError("Name a trace file: the agent has no live sources");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  return Run(flags);
}

}  // namespace
}  // namespace gputide::agent

int main(int argc, char** argv) { return gputide::agent::Main(argc, argv); }
