#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "agent/formats/chrome/arguments.h"
#include "agent/formats/chrome/trace.h"

namespace gputide::agent::chrome {

// A slice as the file has it, from one event or from a begin and an end.
struct SliceEvent {
  ThreadIndex thread;
  std::string_view name;
  std::string_view category;
  std::span<const Argument> arguments;
  int64_t start_ns = 0;
  int64_t dur_ns = 0;
  uint64_t offset = 0;
  bool is_instant = false;
};

// Finds each slice's kind, row and shape, and adds its record to the trace.
class SliceRecorder {
 public:
  explicit SliceRecorder(Trace& trace) : trace_(trace) {}

  // The times must be a valid interval. Fails, without naming the place, past a limit.
  Status Add(const SliceEvent& slice);

  bool saw_correlation() const { return saw_correlation_; }

 private:
  Trace& trace_;
  SplitArguments arguments_;
  bool saw_correlation_ = false;
};

}  // namespace gputide::agent::chrome
