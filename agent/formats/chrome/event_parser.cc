#include "agent/formats/chrome/event_parser.h"

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include <algorithm>

#include "agent/formats/json/text.h"
#include "agent/formats/json/value_scanner.h"

namespace gputide::agent::chrome {
namespace {

namespace od = simdjson::ondemand;
using simdjson::SUCCESS;

static_assert(EventParser::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

// The key runs up to the last quote before its value.
std::string_view RawKey(od::field& field, std::string_view token) {
  const char* end = token.data();
  const char* begin = field.key().raw();
  while (*--end != '"') {
  }
  return {begin, static_cast<size_t>(end - begin)};
}

// Calls `bool visit(key, value, token)` for each member. `token` is the value's first.
template <typename Visit>
bool ForEachMember(od::object& object, const Visit& visit) {
  for (auto member : object) {
    if (member.error() != SUCCESS) return false;
    // In place: copying a field that was just written stalls the processor.
    od::field& field = member.value_unsafe();
    const std::string_view token = json::TrimEnd(field.value().raw_json_token());
    if (token.empty() || !visit(RawKey(field, token), field.value(), token)) return false;
  }
  return true;
}

template <typename Visit>
bool ForEachMember(od::value& value, const Visit& visit) {
  od::object object;
  return value.get(object) == SUCCESS && ForEachMember(object, visit);
}

bool IsContainer(std::string_view token) { return token[0] == '{' || token[0] == '['; }

// A number or a word, of JSON's or not.
bool IsBareWord(std::string_view token) {
  return std::ranges::all_of(
      token, [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+'; });
}

// Most arguments are, and this is quicker to tell than whether they are numbers.
bool IsSmallInteger(std::string_view token) {
  return token.size() <= 18 && (token[0] != '0' || token.size() == 1) &&
         std::ranges::all_of(token, [](char c) { return c >= '0' && c <= '9'; });
}

// Reads events into a batch. It visits every value, since simdjson checks only those that are read.
// Each function returns false for bad JSON. `depth` is that of the container around the value.
class Walker {
 public:
  Walker(EventBatch& batch, bool has_escapes) : batch_(batch), has_escapes_(has_escapes) {}

  bool ReadEvent(od::object& object, uint64_t offset) {
    Event& event = batch_.events.emplace_back();
    event.offset = offset;
    bool is_empty = true;
    const bool valid =
        ForEachMember(object, [&](std::string_view key, od::value& value, std::string_view token) {
          is_empty = false;
          return ReadMember(key, value, token, event);
        });
    if (is_empty) batch_.events.pop_back();
    return valid;
  }

 private:
  bool ReadMember(std::string_view key, od::value& value, std::string_view token, Event& event) {
    if (key == "args") return ReadArguments(value, token, event);
    if (key == "id2" && token[0] == '{') {
      return ForEachMember(value, [&](std::string_view kind, od::value& id, std::string_view text) {
        event.id_is_local = kind == "local";
        return ReadText(id, text, 2, event.id);
      });
    }
    std::string_view text;
    if (!ReadText(value, token, 1, text)) return false;
    if (key == "ph") {
      event.phase = text;
    } else if (key == "cat") {
      event.category = text;
    } else if (key == "name") {
      event.name = Unescaped(text);
    } else if (key == "pid") {
      event.pid = Unescaped(text);
    } else if (key == "tid") {
      event.tid = Unescaped(text);
    } else if (key == "ts") {
      event.ts = text;
    } else if (key == "dur") {
      event.dur = text;
    } else if (key == "id") {
      event.id = text;
    } else if (key == "bp") {
      event.binds_to_enclosing = text == "e";
    } else if (key == "scope") {
      event.scope = text;
    } else if (key == "bind_id") {
      event.bind_id = text;
    } else if (key == "flow_in") {
      event.flow_in = text == "true";
    } else if (key == "flow_out") {
      event.flow_out = text == "true";
    }
    return true;
  }

  bool ReadArguments(od::value& args, std::string_view first_token, Event& event) {
    event.first_argument = batch_.arguments.size();
    const auto add = [&](std::string_view key, od::value& value, std::string_view token) {
      Argument& argument = batch_.arguments.emplace_back(key);
      return ReadJson(value, token, 2, argument.value);
    };
    const bool valid = first_token[0] == '{'
                           ? ForEachMember(args, add)
                           : first_token == "null" || add("args", args, first_token);
    event.argument_count = batch_.arguments.size() - event.first_argument;
    return valid;
  }

  // Leaves `text` empty for null, an object or an array.
  bool ReadText(od::value& value, std::string_view token, size_t depth, std::string_view& text) {
    if (token[0] == '"') {
      text = json::Unquote(token);
      return value.get_raw_json_string().error() == SUCCESS;
    }
    if (IsContainer(token)) {
      std::string ignored;
      return AppendJson(value, token, depth, ignored);
    }
    if (token != "null") text = token;
    return IsBareWord(token);
  }

  bool ReadJson(od::value& value, std::string_view token, size_t depth, std::string_view& text) {
    if (IsValidScalar(value, token)) {
      text = token;
      return true;
    }
    scratch_.clear();
    const bool valid = AppendJson(value, token, depth, scratch_);
    text = batch_.Keep(scratch_);
    return valid;
  }

  static bool IsValidScalar(od::value& value, std::string_view token) {
    if (token[0] == '"') return value.get_raw_json_string().error() == SUCCESS;
    if (token[0] == '-' || absl::ascii_isdigit(token[0])) {
      return IsSmallInteger(token) || value.get_number().error() == SUCCESS;
    }
    return token == "true" || token == "false" || token == "null";
  }

  static bool AppendJson(od::value& value, std::string_view token, size_t depth, std::string& out) {
    if (IsContainer(token)) return depth < json::kMaxDepth && AppendItems(value, token, depth, out);
    if (IsValidScalar(value, token)) {
      out += token;
      return true;
    }
    // Python writes NaN and Infinity, Kineto inf, and some integers pass 64 bits.
    out += fmt::format("\"{}\"", token);
    return IsBareWord(token);
  }

  static bool AppendItems(od::value& container, std::string_view opener, size_t depth,
                          std::string& out) {
    out += opener[0];
    const size_t empty_size = out.size();
    if (opener[0] == '{') {
      const bool valid = ForEachMember(
          container, [&](std::string_view key, od::value& value, std::string_view token) {
            out.append(out.size() == empty_size ? "\"" : ",\"").append(key).append("\":");
            return AppendJson(value, token, depth + 1, out);
          });
      out += '}';
      return valid;
    }
    od::array array;
    if (container.get(array) != SUCCESS) return false;
    for (auto element : array) {
      od::value value;
      if (element.get(value) != SUCCESS) return false;
      if (out.size() != empty_size) out += ',';
      const std::string_view token = json::TrimEnd(value.raw_json_token());
      if (token.empty() || !AppendJson(value, token, depth + 1, out)) return false;
    }
    out += ']';
    return true;
  }

  std::string_view Unescaped(std::string_view text) {
    if (!has_escapes_ || text.find('\\') == std::string_view::npos) return text;
    return batch_.Keep(json::Unescape(text));
  }

  EventBatch& batch_;
  bool has_escapes_;
  std::string scratch_;
};

bool HasEscapes(std::string_view text) { return text.find('\\') != std::string_view::npos; }

bool IsAtEnd(od::document& document) {
  return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
}

uint64_t OffsetOf(std::string_view part, const EventBatch& batch) {
  return batch.place.offset + (part.data() - batch.text.data());
}

}  // namespace

struct EventParser::Parser {
  bool Start(std::string_view text) {
    return json::HasValidEscapes(text) &&
           json.iterate(text, text.size() + kPaddingBytes).get(document) == SUCCESS;
  }

  bool ReadArray(std::string_view text, EventBatch& batch) {
    od::array array;
    if (!Start(text) || document.get_array().get(array) != SUCCESS) return false;
    Walker walker(batch, HasEscapes(text));
    for (auto element : array) {
      od::value value;
      od::object object;
      if (element.get(value) != SUCCESS) return false;
      const uint64_t offset = OffsetOf(value.raw_json_token(), batch);
      if (value.get(object) != SUCCESS || !walker.ReadEvent(object, offset)) return false;
    }
    return IsAtEnd(document);
  }

  bool ReadObject(std::string_view text, uint64_t offset, EventBatch& batch) {
    const size_t event_count = batch.events.size();
    od::object object;
    if (Start(text) && document.get_object().get(object) == SUCCESS &&
        Walker(batch, HasEscapes(text)).ReadEvent(object, offset) && IsAtEnd(document)) {
      return true;
    }
    batch.events.resize(event_count);
    return false;
  }

  od::parser json;
  od::document document;
};

EventParser::EventParser() : parser_(std::make_unique<Parser>()) {}

EventParser::~EventParser() = default;

bool EventParser::ParseArray(std::string_view array, EventBatch& batch) {
  if (parser_->ReadArray(array, batch)) return true;
  batch.ClearEvents();
  return false;
}

void EventParser::ParseOne(std::string_view value, EventBatch& batch) {
  const uint64_t offset = OffsetOf(value, batch);
  if (parser_->ReadObject(value, offset, batch)) return;
  std::string repaired = json::RepairStrings(value);
  const size_t length = repaired.size();
  repaired.append(kPaddingBytes, ' ');
  if (parser_->ReadObject(batch.Keep(repaired).substr(0, length), offset, batch)) return;
  batch.events.push_back({.offset = offset, .is_json_object = false});
}

}  // namespace gputide::agent::chrome
