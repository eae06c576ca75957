#include "agent/tracking/shape_table.h"

#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace gputide::test {
namespace {

TEST(ShapeTable, ArgumentsThatNeverRepeatStopMakingShapes) {
  const TempDir dir;
  agent::ShapeTable table(dir.path());
  const auto first = table.Intern("k", R"({"n":0})");
  int made = 0;
  for (int i = 0; i < 1000; ++i) made += table.Intern("k", fmt::format(R"({{"n":{}}})", i)) ? 1 : 0;
  EXPECT_EQ(made, 256);
  EXPECT_EQ(table.Intern("k", R"({"n":0})"), first);
  EXPECT_TRUE(table.Intern("another", R"({"n":999})"));
}

TEST(ShapeTable, NamesComeBackFromDiskOnceForEachKind) {
  const TempDir dir;
  agent::ShapeTable table(dir.path());
  const auto name_of = [](size_t i) { return std::string(i % 1000, 'n') + std::to_string(i); };
  std::vector<agent::ShapeRef> refs(20'000);
  for (size_t i = 0; i < refs.size(); ++i) refs[i] = table.Intern(name_of(i));
  ASSERT_EQ(table.Intern(name_of(5)), refs[5]);

  std::vector<pb::Shape> shapes;
  agent::Encoder encoder({}, [&](const pb::Batch& batch) {
    shapes.insert(shapes.end(), batch.shapes().begin(), batch.shapes().end());
    return Ok();
  });
  for (const pb::SliceKind kind : {pb::KERNEL, pb::MARKER, pb::KERNEL}) {
    for (const agent::ShapeRef ref : refs) Must(table.Define(ref, kind, encoder));
  }
  Must(encoder.Flush());
  ASSERT_EQ(shapes.size(), 2 * refs.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    ASSERT_EQ(shapes[i].name(), name_of(i % refs.size()));
    ASSERT_EQ(shapes[i].kind(), i < refs.size() ? pb::KERNEL : pb::MARKER);
  }
}

}  // namespace
}  // namespace gputide::test
