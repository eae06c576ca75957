#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "agent/formats/chrome/event.h"

namespace gputide::agent::chrome {

// Builds a JSON object out of arguments.
class ObjectWriter {
 public:
  void Clear() { size_ = 0; }
  void Add(const Argument& argument);
  void AddAll(const ObjectWriter& other);
  // Empty without members.
  std::string_view text() const { return {buffer_.data(), size_}; }

 private:
  // Returns where a member of this length goes.
  char* Extend(size_t bytes);

  std::string buffer_;
  size_t size_ = 0;
};

// An event's arguments, split into those that tend to repeat and those that do not.
struct SplitArguments {
  // The category, with its escapes, becomes an argument too.
  void Split(std::span<const Argument> arguments, std::string_view category);

  ObjectWriter repeating;
  ObjectWriter own;

  // 0 for none. It is taken out of the arguments; the rest stay in them too.
  int64_t correlation = 0;
  std::optional<uint32_t> device;
  // rocprof's.
  std::optional<int64_t> begin_ns;
  std::optional<int64_t> end_ns;
  std::string_view pid;

 private:
  std::string quoted_category_;
};

}  // namespace gputide::agent::chrome
