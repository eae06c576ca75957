#include "agent/tracking/external_sorter.h"

#include <numeric>
#include <random>

#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace gputide::test {
namespace {

using Item = std::pair<uint32_t, std::string>;

// From all in memory, through one merge, to several passes with payloads larger than any buffer.
TEST(ExternalSorter, AgreesWithSortingInMemory) {
  const TempDir dir;
  std::mt19937 random(1);
  for (const size_t memory_bytes : {1, 100, 3000, 50'000, 10'000'000}) {
    agent::ExternalSorter<uint32_t> sorter(dir.path(), memory_bytes);
    for (const size_t count : {0, 1, 5000, 300}) {
      std::vector<uint32_t> keys(count);
      std::iota(keys.begin(), keys.end(), 0);
      std::shuffle(keys.begin() + count / 3, keys.end(), random);
      std::vector<Item> expected;
      for (const uint32_t key : keys) {
        const size_t bytes = random() % 1000 == 0 ? 300'000 : random() % 100;
        expected.emplace_back(key, std::string(bytes, static_cast<char>(random())));
        sorter.Add(key, expected.back().second);
      }
      std::ranges::sort(expected);
      ASSERT_EQ(sorter.size(), count);

      std::vector<Item> sorted;
      Must(sorter.Drain([&](uint32_t key, std::string_view payload) {
        sorted.emplace_back(key, payload);
        return Ok();
      }));
      ASSERT_TRUE(sorted == expected) << count << " in " << memory_bytes << " bytes";
    }
  }
}

TEST(ExternalSorter, FailsRatherThanDropWhatCannotBeSpilled) {
  const TempDir dir;
  agent::ExternalSorter<uint32_t> sorter(dir.Write("file", ""), 1000);
  for (uint32_t key = 0; key < 100'000; ++key) sorter.Add(key);
  EXPECT_THAT(sorter.Drain([](uint32_t, std::string_view) { return Ok(); }),
              FailsWith("scratch space"));
}

}  // namespace
}  // namespace gputide::test
