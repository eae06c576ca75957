#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gputide::agent::json {

// The number in `text` times 10^`scale`, rounded half away from zero. It is exact, where a double
// would lose the end of 1712195495505582.988. One that is too large gives ±INT64_MAX.
std::optional<int64_t> ParseScaled(std::string_view text, int scale);

// Empty too if it is too large.
std::optional<int64_t> ParseInteger(std::string_view text);

}  // namespace gputide::agent::json
