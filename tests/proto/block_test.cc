#include "proto/block.h"

#include <random>

#include "proto/column_codec.h"
#include "tests/support/status_matchers.h"

namespace gputide {
namespace {

using test::FailsWith;
using test::Must;

// Of any magnitude up to 2^bits, so that every width of column occurs.
int64_t AnySize(std::mt19937_64& random, int bits) {
  return static_cast<int64_t>((random() >> (64 - bits)) >> (random() % bits));
}

Block RandomBlock(std::mt19937_64& random, size_t size) {
  const int bits = 1 + static_cast<int>(random() % 45);
  const int64_t unit = random() % 2 == 0 ? 1 : 1000 / bits;
  const uint64_t style = random();
  Block block;
  int64_t time_ns = AnySize(random, 60) * (random() % 2 == 0 ? 1 : -1);
  for (size_t i = 0; i < size; ++i) {
    Slice slice{.start_ns = time_ns + (AnySize(random, bits) * unit),
                .dur_ns = AnySize(random, bits) * unit,
                .correlation = (style & 1) != 0 ? AnySize(random, 63) : 0,
                .shape = static_cast<ShapeId>(AnySize(random, 21)),
                .inferred = (style & 2) != 0 && random() % 8 == 0};
    if ((style & 4) != 0)
      slice.value = static_cast<double>(AnySize(random, 40)) / ((style & 8) != 0 ? -7 : 1);
    block.Append(slice,
                 (style & 16) != 0 && random() % 3 == 0 ? fmt::format(R"({{"i":{}}})", i) : "");
    time_ns = slice.extent().end_ns;
  }
  return block;
}

TEST(ColumnCodec, AnyValuesComeBackUnderEveryPacking) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 600; ++round) {
    std::vector<uint64_t> values(random() % 300);
    const uint64_t base = random() >> (random() % 64);
    const uint64_t factor = round % 4 == 0 ? 1000 : 1;
    const uint64_t shift = random() % 64;
    for (uint64_t& value : values) value = base + ((random() >> shift) * factor);
    std::vector<uint64_t> scratch = values;
    ColumnWriter writer;
    writer.Column(scratch, static_cast<Packing>(round % 3));
    const std::string bytes = std::move(writer).Finish();
    ColumnReader reader(bytes);
    reader.Column(scratch);
    ASSERT_TRUE(reader.done()) << round;
    ASSERT_EQ(scratch, values) << round;
  }
}

TEST(Block, RandomBlocksComeBackWhole) {
  std::mt19937_64 random(2);
  Block decoded;
  for (int round = 0; round < 300; ++round) {
    const Block block =
        RandomBlock(random, round % 30 == 0 ? kMaxBlockSlices : 1 + (random() % 200));
    Must(DecodeBlock(EncodeColumns(block), EncodeArgs(block), Detail::kArgs, decoded));
    ASSERT_EQ(decoded.slices, block.slices) << round;
    for (size_t i = 0; i < block.size(); ++i) ASSERT_EQ(decoded.ArgsAt(i), block.ArgsAt(i));
  }
}

TEST(Block, DamagedBytesAreRefusedOrStillMakeAValidLane) {
  std::mt19937_64 random(3);
  Block decoded;
  int refused = 0;
  for (int round = 0; round < 4000; ++round) {
    const Block block = RandomBlock(random, 1 + (random() % 80));
    std::string columns = EncodeColumns(block);
    std::string args = EncodeArgs(block);
    std::string& victim = args.empty() || round % 2 == 0 ? columns : args;
    victim[random() % victim.size()] = static_cast<char>(random());
    if (!DecodeBlock(columns, args, Detail::kArgs, decoded).ok()) {
      ++refused;
      continue;
    }
    int64_t earliest_ns = -kMaxTimeNs;
    for (const Slice& slice : decoded.slices) {
      ASSERT_TRUE(IsValidInterval(slice.start_ns, slice.dur_ns));
      ASSERT_GE(slice.start_ns, std::exchange(earliest_ns, slice.extent().end_ns));
      ASSERT_GE(slice.correlation, 0);
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(Block, EveryCutIsRefused) {
  std::mt19937_64 random(4);
  const std::string columns = EncodeColumns(RandomBlock(random, 100));
  Block decoded;
  for (size_t size = 0; size < columns.size(); ++size) {
    EXPECT_FALSE(DecodeBlock(columns.substr(0, size), "", Detail::kArgs, decoded).ok()) << size;
  }
}

TEST(Block, OverlappingSlicesAreRefused) {
  Block block;
  block.Append({.start_ns = 10, .dur_ns = 10}, "");
  block.Append({.start_ns = 19, .dur_ns = 10}, "");
  EXPECT_THAT(DecodeBlock(EncodeColumns(block), "", Detail::kArgs, block), FailsWith("overlap"));
}

TEST(Block, NewerFormatIsNamed) {
  Block block;
  EXPECT_THAT(DecodeBlock("\x02\x01", "", Detail::kArgs, block), FailsWith("format 2"));
}

}  // namespace
}  // namespace gputide
