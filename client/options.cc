#include "client/options.h"

#include <absl/strings/cord.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace gputide::client {
namespace {

constexpr const char* kUsagePayload = "gputide/usage";

}  // namespace

Option Flag(std::string name, std::string help, bool& target) {
  const auto accept = [&target](const std::string& /*value*/) {
    target = true;
    return Ok();
  };
  return {std::move(name), "", std::move(help), accept, Option::Takes::kNothing};
}

Option Text(std::string name, std::string value_name, std::string help, std::string& target) {
  const auto accept = [&target](const std::string& value) {
    target = value;
    return Ok();
  };
  return {std::move(name), std::move(value_name), std::move(help), accept};
}

Option Texts(std::string name, std::string value_name, std::string help,
             std::vector<std::string>& target) {
  const auto accept = [&target](const std::string& value) {
    target.push_back(value);
    return Ok();
  };
  return {std::move(name), std::move(value_name), std::move(help), accept, Option::Takes::kMany};
}

StatusOr<int64_t> ParseNumber(const std::string& text, int64_t min, int64_t max) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= min && number <= max) return number;
  if (max == INT64_MAX) return Invalid("'{}' is not a whole number of {} or more", text, min);
  return Invalid("'{}' is not a whole number from {} to {}", text, min, max);
}

Option Number(std::string name, std::string help, int64_t min, int64_t max,
              std::optional<int64_t>& target) {
  const auto accept = [min, max, &target](const std::string& value) -> Status {
    ASSIGN_OR_RETURN(target, ParseNumber(value, min, max));
    return Ok();
  };
  return {std::move(name), "N", std::move(help), accept};
}

Option List(std::string name, std::string value_name, std::string help,
            const std::function<Status(const std::string& part)>& accept) {
  const auto accept_parts = [accept](const std::string& value) {
    for (const auto part : absl::StrSplit(value, ',')) RETURN_IF_ERROR(accept(std::string(part)));
    return Ok();
  };
  return {std::move(name), std::move(value_name), std::move(help), accept_parts,
          Option::Takes::kMany};
}

Option FormatOption(Format& target) {
  return Choice<Format>("--format", "CSV and JSON hold exact values and whole names",
                        {{"table", Format::kTable}, {"csv", Format::kCsv}, {"json", Format::kJson}},
                        target);
}

Option Required(Option option) {
  option.required = true;
  return option;
}

Option Path(Option option) {
  option.is_path = true;
  return option;
}

Status UsageError(const std::string& message) {
  Status status = Invalid("{}", message);
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

bool IsUsageError(const Status& status) { return status.GetPayload(kUsagePayload).has_value(); }

}  // namespace gputide::client
