#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/output/rows.h"
#include "proto/status.h"

// Options as plain data, so that only command_line.cc compiles the parser.
namespace gputide::client {

struct Option {
  enum class Takes { kNothing, kOne, kMany };

  // "--name", or "CAPTURE" for a positional argument.
  std::string name;
  // Stands for the value in the help.
  std::string value_name;
  std::string help;
  // Gets each value, never an empty one. An error is wrong usage.
  std::function<Status(const std::string& value)> accept;
  Takes takes = Takes::kOne;
  bool required = false;
  // Any other value must be UTF-8.
  bool is_path = false;
};

// Each of these writes to its target, which must outlive the parsing.
Option Flag(std::string name, std::string help, bool& target);
Option Text(std::string name, std::string value_name, std::string help, std::string& target);
// May be given more than once.
Option Texts(std::string name, std::string value_name, std::string help,
             std::vector<std::string>& target);
Option Number(std::string name, std::string help, int64_t min, int64_t max,
              std::optional<int64_t>& target);
Option FormatOption(Format& target);
Option Required(Option option);
Option Path(Option option);

StatusOr<int64_t> ParseNumber(const std::string& text, int64_t min, int64_t max);
// Calls `accept` for each part of a value between commas. It may be given more than once too.
Option List(std::string name, std::string value_name, std::string help,
            const std::function<Status(const std::string& part)>& accept);

template <typename T>
Option Choice(std::string name, std::string help,
              const std::vector<std::pair<std::string, T>>& choices, T& target) {
  std::string words;
  for (const auto& [word, value] : choices) words += (words.empty() ? "" : "|") + word;
  return {std::move(name), words, std::move(help), [choices, words, &target](const auto& given) {
            for (const auto& [word, value] : choices) {
              if (word != given) continue;
              target = value;
              return Ok();
            }
            return Invalid("'{}' is not one of {}", given, words);
          }};
}

// Wrong usage that shows only once a command runs. It ends the program with 2, not 1.
Status UsageError(const std::string& message);
bool IsUsageError(const Status& status);

}  // namespace gputide::client
