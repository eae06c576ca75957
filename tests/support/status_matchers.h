#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "proto/status.h"

namespace gputide::test {

inline Status StatusOf(const Status& status) { return status; }
template <typename T>
Status StatusOf(const StatusOr<T>& result) {
  return result.status();
}

// Matches an error whose message contains `text`.
MATCHER_P(FailsWith, text, "") {
  *result_listener << StatusOf(arg);
  return !StatusOf(arg).ok() && MessageOf(StatusOf(arg)).find(text) != std::string::npos;
}

// An error ends the test, or the benchmark.
inline void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace gputide::test
