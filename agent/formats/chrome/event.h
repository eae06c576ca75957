#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/formats/json/text_window.h"

namespace gputide::agent::chrome {

struct Argument {
  // As written, without its quotes.
  std::string_view key;
  // Valid JSON without white space.
  std::string_view value;
};

// One element of traceEvents. Strings and numbers alike are text here, and what is absent is empty.
struct Event {
  std::string_view phase;
  std::string_view name;
  // With its escapes.
  std::string_view category;
  std::string_view pid;
  std::string_view tid;
  std::string_view ts;
  std::string_view dur;
  std::string_view id;
  std::string_view scope;
  std::string_view bind_id;
  // In the file.
  uint64_t offset = 0;
  uint32_t first_argument = 0;
  uint32_t argument_count = 0;
  bool id_is_local = false;
  bool binds_to_enclosing = false;
  bool flow_in = false;
  bool flow_out = false;
  // If not, only `offset` is set.
  bool is_json_object = true;
};

// Consecutive events, with the text that they point into.
struct EventBatch {
  std::string text;
  // Of the start of `text`.
  json::Place place;
  std::vector<Event> events;
  std::vector<Argument> arguments;
  // Text that the file does not have in this form.
  std::pmr::monotonic_buffer_resource rewritten;
  double fraction_read = 0;

  std::span<const Argument> ArgumentsOf(const Event& event) const {
    return std::span(arguments).subspan(event.first_argument, event.argument_count);
  }

  json::Place PlaceOf(const Event& event) const {
    return place.After(std::string_view(text).substr(0, event.offset - place.offset));
  }

  // A copy that lasts as long as the events.
  std::string_view Keep(std::string_view more) {
    char* copy = static_cast<char*>(rewritten.allocate(more.size() + 1, 1));
    return {copy, more.copy(copy, more.size())};
  }

  void ClearEvents() {
    events.clear();
    arguments.clear();
    rewritten.release();
  }
};

}  // namespace gputide::agent::chrome
