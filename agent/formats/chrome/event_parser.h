#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "agent/formats/chrome/event.h"

namespace gputide::agent::chrome {

// Parses the text of a batch into its events. Empty objects give none.
class EventParser {
 public:
  // The text must go on for this many bytes after what is parsed.
  static constexpr size_t kPaddingBytes = 128;

  EventParser();
  ~EventParser();

  // The fast way. False, with no event added, unless all of `array` is a flawless array of objects.
  bool ParseArray(std::string_view array, EventBatch& batch);
  // Repairs what it can, and else adds an event that says it is not a JSON object.
  void ParseOne(std::string_view value, EventBatch& batch);

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
};

}  // namespace gputide::agent::chrome
