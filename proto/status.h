#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <utility>

namespace gputide {

// A message names the thing that went wrong and, where there is one, the remedy.
using Status = absl::Status;
using Code = absl::StatusCode;
template <typename T>
using StatusOr = absl::StatusOr<T>;

inline Status Ok() { return absl::OkStatus(); }

template <typename... Args>
Status Error(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Error(Code::kInvalidArgument, format, std::forward<Args>(args)...);
}

inline std::string MessageOf(const Status& status) { return std::string(status.message()); }

// The same error, as "context: message".
inline Status Annotate(const Status& status, std::string_view context) {
  return status.ok() ? status : Error(status.code(), "{}: {}", context, MessageOf(status));
}

}  // namespace gputide

#define RETURN_IF_ERROR(expression)                                              \
  do {                                                                           \
    if (::gputide::Status gputide_status = (expression); !gputide_status.ok()) { \
      return gputide_status;                                                     \
    }                                                                            \
  } while (false)

#define GPUTIDE_JOIN_EXPANDED(a, b) a##b
#define GPUTIDE_JOIN(a, b) GPUTIDE_JOIN_EXPANDED(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define GPUTIDE_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(target, expression) \
  GPUTIDE_ASSIGN_OR_RETURN(GPUTIDE_JOIN(gputide_result_, __LINE__), target, expression)
