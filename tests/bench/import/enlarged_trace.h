#pragma once

#include <cstdint>
#include <filesystem>

namespace gputide::bench {

// Writes the events of the real H100 recording again and again, each copy later and with ids of
// its own, until the file has at least `bytes`. Returns the number of copies.
int64_t WriteEnlargedTrace(const std::filesystem::path& path, uint64_t bytes);

// Of one copy.
inline constexpr int64_t kBusyNsPerCopy = 436'050'373;

}  // namespace gputide::bench
