#include "agent/formats/json/decimal.h"

#include <algorithm>
#include <limits>

namespace gputide::agent::json {
namespace {

constexpr int64_t kTooLarge = std::numeric_limits<int64_t>::max();

// True for a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

int64_t AppendDigits(int64_t value, std::string_view digits) {
  for (const char digit : digits) {
    if (value >= kTooLarge / 10) [[unlikely]] {
      return kTooLarge;
    }
    value = value * 10 + (digit - '0');
  }
  return value;
}

// The first `count` digits of `whole` and `fraction` together, rounded by the next.
int64_t LeadingDigits(std::string_view whole, std::string_view fraction, size_t count) {
  int64_t value = 0;
  for (const std::string_view digits : {whole, fraction}) {
    value = AppendDigits(value, digits.substr(0, count));
    if (count < digits.size()) return value < kTooLarge && digits[count] >= '5' ? value + 1 : value;
    count -= digits.size();
  }
  for (; count > 0 && value != 0 && value != kTooLarge; --count) value = AppendDigits(value, "0");
  return value;
}

// Nearly every number is digits, with no more decimals than the scale and far from overflow.
// Negative for any other.
int64_t ParsePlain(std::string_view text, int scale) {
  constexpr size_t kSafeDigits = 18;
  uint64_t value = 0;
  size_t at = 0;
  const auto take_digit = [&] {
    const unsigned digit = at < text.size() ? text[at] - '0' : 10;
    if (digit > 9) return false;
    value = value * 10 + digit;
    ++at;
    return true;
  };
  while (take_digit()) {
  }
  if (at == 0 || at + scale > kSafeDigits) return -1;
  if (at < text.size() && text[at++] != '.') return -1;
  for (int i = 0; i < scale; ++i) {
    if (!take_digit()) value *= 10;
  }
  return at == text.size() ? static_cast<int64_t>(value) : -1;
}

}  // namespace

std::optional<int64_t> ParseScaled(std::string_view text, int scale) {
  if (const int64_t plain = ParsePlain(text, scale); plain >= 0) return plain;
  const bool negative = TakeSign(text);
  const std::string_view whole = TakeDigits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = TakeDigits(text);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;

  int64_t point = static_cast<int64_t>(whole.size()) + scale;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool down = TakeSign(text);
    const std::string_view digits = TakeDigits(text);
    if (digits.empty()) return std::nullopt;
    const int64_t exponent = std::min(AppendDigits(0, digits), kTooLarge / 2);
    point += down ? -exponent : exponent;
  }
  if (!text.empty()) return std::nullopt;
  const int64_t value = point < 0 ? 0 : LeadingDigits(whole, fraction, point);
  return negative ? -value : value;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (const int64_t plain = ParsePlain(text, 0); plain >= 0) return plain;
  const std::optional<int64_t> value = ParseScaled(text, 0);
  return value == kTooLarge || value == -kTooLarge ? std::nullopt : value;
}

}  // namespace gputide::agent::json
