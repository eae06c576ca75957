#include "agent/formats/json/value_scanner.h"

#include "agent/formats/json/text.h"

namespace gputide::agent::json {

ValueScanner::Result ValueScanner::Feed(std::string_view piece) {
  for (const char c : piece) {
    if (const Result result = Take(c); result != Result::kNeedsMore) return result;
    ++length_;
  }
  return Result::kNeedsMore;
}

ValueScanner::Result ValueScanner::Take(char c) {
  switch (state_) {
    case State::kOutside:
      return TakeOutside(c);
    case State::kAfterBackslash:
      state_ = State::kInString;
      break;
    case State::kAfterQuote:
      if (IsSpace(c)) break;
      if (c == ',' || c == ':' || c == (closers_.empty() ? '}' : closers_.back())) {
        state_ = State::kOutside;
        return TakeOutside(c);
      }
      if (inner_quotes_ != nullptr) inner_quotes_->push_back(last_quote_);
      state_ = State::kInString;
      [[fallthrough]];
    case State::kInString:
      if (c == '\\') state_ = State::kAfterBackslash;
      if (c == '"') {
        state_ = State::kAfterQuote;
        last_quote_ = length_;
      }
      break;
  }
  return Result::kNeedsMore;
}

ValueScanner::Result ValueScanner::TakeOutside(char c) {
  switch (c) {
    case '"':
      state_ = State::kInString;
      break;
    case '{':
    case '[':
      if (closers_.size() == kMaxDepth) return Result::kTooDeep;
      closers_ += c == '{' ? '}' : ']';
      break;
    case '}':
    case ']':
      if (closers_.empty()) return Result::kEnded;
      if (c != closers_.back()) return Result::kWrongBracket;
      closers_.pop_back();
      if (!closers_.empty()) break;
      ++length_;
      return Result::kEnded;
    case ',':
    case ':':
      if (closers_.empty()) return Result::kEnded;
      break;
    default:
      break;
  }
  return Result::kNeedsMore;
}

}  // namespace gputide::agent::json
