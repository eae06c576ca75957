#include "client/command_line.h"

#include <CLI/CLI.hpp>

#include "client/command.h"
#include "client/output/text.h"

namespace gputide::client {
namespace {

constexpr const char* kAbout = "What are my GPUs doing, and why are they idle?\n";
constexpr size_t kHelpColumn = 28;

Status Accept(const Option& option, const std::string& value) {
  // An unset shell variable must not quietly select a default.
  if (value.empty()) return Invalid("the value is empty");
  if (!option.is_path && !IsUtf8(value)) return Invalid("the value is not UTF-8");
  return option.accept(value);
}

void Declare(const Option& option, CLI::App& app) {
  const auto accept = [&option](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const Status status = Accept(option, value);
      if (!status.ok()) throw CLI::ValidationError(option.name, MessageOf(status));
    }
    return true;
  };
  if (option.takes == Option::Takes::kNothing) {
    app.add_flag_callback(option.name, [accept] { accept({"true"}); }, option.help);
    return;
  }
  CLI::Option* declared = app.add_option(option.name, accept, option.help);
  declared->required(option.required)->option_text(option.value_name + " ");
  if (option.takes == Option::Takes::kMany) {
    declared->expected(1, -1)->take_all()->allow_extra_args(declared->get_positional());
  }
}

std::string Examples(const std::vector<std::string>& examples) {
  std::string text = "Examples:";
  for (const std::string& example : examples) text += "\n  gputide " + example;
  return text;
}

}  // namespace

StatusOr<Invocation> ParseCommandLine(const std::vector<std::string>& arguments,
                                      const std::vector<Option>& program_options,
                                      const std::vector<Command>& commands) {
  CLI::App app(kAbout, "gputide");
  app.get_formatter()->column_width(kHelpColumn);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "gputide " GPUTIDE_VERSION, "Show the version");
  app.require_subcommand(0, 1)->fallthrough();
  for (const Option& option : program_options) Declare(option, app);

  std::vector<std::string> first_examples;
  for (const Command& command : commands) {
    CLI::App* declared = app.add_subcommand(command.name, command.summary);
    declared->group("Commands")->footer(Examples(command.examples));
    for (const Option& option : command.options) Declare(option, *declared);
    first_examples.push_back(command.examples.front());
  }
  app.footer(Examples(first_examples) + "\n\n`gputide COMMAND --help` lists a command's options.");

  std::string problem = "no command was given";
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    for (const Command& command : commands) {
      if (app.got_subcommand(command.name)) return Invocation{.command = &command};
    }
  } catch (const CLI::CallForVersion& version) {
    return Invocation{.text = fmt::format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return Invocation{.text = app.help()};
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  const auto chosen = app.get_subcommands();
  if (!chosen.empty()) {
    return UsageError(fmt::format("{}; see `gputide {} --help`", problem, chosen[0]->get_name()));
  }
  if (const auto rest = app.remaining(); !rest.empty() && !rest[0].starts_with('-')) {
    problem = fmt::format("there is no command '{}'", rest[0]);
  }
  return UsageError(problem + "; see `gputide --help`");
}

}  // namespace gputide::client
