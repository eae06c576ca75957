#include "agent/formats/json/decimal.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

namespace gputide::agent::json {
namespace {

TEST(ParseScaled, IsExactWhereverThePointIs) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 10'000; ++round) {
    const auto value = static_cast<int64_t>(random() >> (2 + random() % 62));
    std::string text = std::to_string(value);
    const int fraction_digits = random() % text.size();
    text.insert(text.size() - fraction_digits, ".");
    ASSERT_EQ(ParseScaled(fmt::format("{}e{}", text, fraction_digits - 3), 3), value) << text;
    ASSERT_EQ(ParseScaled(fmt::format("-{}51E{:+}", text, fraction_digits), 0), -value - 1) << text;
  }
}

TEST(ParseScaled, RoundsAndSaturates) {
  EXPECT_EQ(ParseScaled("18472.237000000001", 3), 18'472'237);
  EXPECT_EQ(ParseScaled("0.0004999", 3), 0);
  EXPECT_EQ(ParseScaled("5e-4", 3), 1);
  EXPECT_EQ(ParseScaled("9e-99999999999999999999", 3), 0);
  EXPECT_EQ(ParseScaled("0e99999999999999999999", 3), 0);
  EXPECT_EQ(ParseScaled("1e99999999999999999999", 3), INT64_MAX);
  EXPECT_EQ(ParseScaled("-18446744073709551615", 0), -INT64_MAX);
  EXPECT_EQ(ParseInteger("18446744073709551615"), std::nullopt);
}

TEST(ParseScaled, RefusesWhatIsNoNumber) {
  for (const char* text : {"", "-", ".", "1e", "e3", "1,5", "0x10", "1.2.3", "NaN", "1 2"}) {
    EXPECT_EQ(ParseScaled(text, 3), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace gputide::agent::json
