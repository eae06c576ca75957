#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gputide::agent::json {

// Of objects and arrays within one value, itself included.
inline constexpr size_t kMaxDepth = 64;

// Finds where one JSON value ends, in text that comes in pieces. It checks only that brackets
// match, so it also gets past a value that a parser refuses.
//
// A quote ends a string only if what follows could follow a string: some writers do not escape
// the quotes in a name.
class ValueScanner {
 public:
  enum class Result : uint8_t { kNeedsMore, kEnded, kWrongBracket, kTooDeep };

  // `inner_quotes` gets the offsets of the quotes that were taken as part of a string.
  explicit ValueScanner(std::vector<size_t>* inner_quotes = nullptr)
      : inner_quotes_(inner_quotes) {}

  // The first piece starts with the value's first byte.
  Result Feed(std::string_view piece);
  // Bytes taken so far: up to the value's end, or up to the bracket at fault.
  uint64_t length() const { return length_; }

 private:
  enum class State : uint8_t { kOutside, kInString, kAfterBackslash, kAfterQuote };

  Result Take(char c);
  Result TakeOutside(char c);

  std::vector<size_t>* inner_quotes_;
  State state_ = State::kOutside;
  // The closing brackets that are due, innermost last.
  std::string closers_;
  uint64_t length_ = 0;
  uint64_t last_quote_ = 0;
};

}  // namespace gputide::agent::json
