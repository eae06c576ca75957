#include "client/output/rows.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace gputide::client {
namespace {

using test::Must;
using ::testing::HasSubstr;
using Rows = std::vector<std::vector<Cell>>;

constexpr int64_t kRowTimeNs = 1'798'884'000'123'456'789;

std::string Print(Format format, const std::vector<Column>& columns, const Rows& rows,
                  const Screen& screen = {}) {
  const test::TempDir dir;
  const int file = open(dir.Write("out", "").c_str(), O_WRONLY);
  Console console(file, screen);
  const auto printer = RowPrinter::For(format, columns, console);
  for (const auto& row : rows) Must(printer->Add(row));
  Must(printer->Finish());
  Must(console.Flush());
  close(file);
  return test::ReadFile(dir.path() / "out");
}

std::string PrintSample(Format format, const Screen& screen = {}) {
  return Print(format,
               {{"name", "NAME"},
                {"ts", "START", Style::kTime, kRowTimeNs},
                {"dur", "DURATION", Style::kDuration},
                {"", "SHARE", Style::kPercent},
                {"delta"},
                {.name = "gpu", .title = "GPU", .optional = true}},
               {{"卷积,1", kRowTimeNs + 1, 1500, 0.25, -7, Null()},
                {"=a\x1b[2J and more", kRowTimeNs + 12'000'000, 20'000'000, 0.75, 0.1, Null()}},
               screen);
}

TEST(Rows, TableAlignsReadableUnits) {
  EXPECT_EQ(PrintSample(Format::kTable),
            "NAME                      START  DURATION  SHARE\n"
            "卷积,1               0.000001ms   1.500µs  25.0%\n"
            "=a\\x1b[2J and more  12.000000ms   20.00ms  75.0%\n");
}

TEST(Rows, NarrowTableCutsTextAndNeverNumbers) {
  EXPECT_EQ(PrintSample(Format::kTable, {.width = 20}),
            "NAME            START  DURATION  SHARE\n"
            "卷积,1     0.000001ms   1.500µs  25.0%\n"
            "=a\\x1b[…  12.000000ms   20.00ms  75.0%\n");
}

TEST(Rows, CsvIsExact) {
  EXPECT_EQ(PrintSample(Format::kCsv),
            "name,ts,dur,delta,gpu\n"
            "\"卷积,1\",1798884000123456790,1500,-7,\n"
            "'=a\x1b[2J and more,1798884000135456789,20000000,0.1,\n");
}

TEST(Rows, CsvOnATerminalHasNoEscapeSequence) {
  EXPECT_THAT(PrintSample(Format::kCsv, {.is_terminal = true}), HasSubstr(R"('=a\x1b[2J)"));
}

TEST(Rows, JsonIsAnArrayOfObjects) {
  EXPECT_EQ(PrintSample(Format::kJson), R"([
{"name":"卷积,1","ts":1798884000123456790,"dur":1500,"delta":-7,"gpu":null},
{"name":"=a\u001b[2J and more","ts":1798884000135456789,"dur":20000000,"delta":0.1,"gpu":null}
]
)");
  EXPECT_EQ(Print(Format::kJson, {{"x"}}, {{HUGE_VAL}}), "[\n{\"x\":null}\n]\n");
}

TEST(Rows, NoRowsStillMakeADocument) {
  EXPECT_EQ(Print(Format::kTable, {{"a", "A"}}, {}), "A\n");
  EXPECT_EQ(Print(Format::kCsv, {{"a", "A"}}, {}), "a\n");
  EXPECT_EQ(Print(Format::kJson, {{"a", "A"}}, {}), "[]\n");
}

TEST(Rows, LongTableKeepsAColumnThatFillsLate) {
  Rows rows(5000, {1, Null()});
  rows.push_back({123'456, "late"});
  const std::string table =
      Print(Format::kTable, {{"n", "N"}, {.name = "t", .title = "T", .optional = true}}, rows);
  EXPECT_EQ(std::ranges::count(table, '\n'), 5002);
  EXPECT_THAT(table, testing::EndsWith("123456  late\n"));
}

TEST(Console, FailedWriteSticks) {
  const int full = open("/dev/full", O_WRONLY);
  Console console(full);
  Must(console.Write("buffered"));
  EXPECT_THAT(console.Flush(), test::FailsWith("No space left"));
  EXPECT_THAT(console.Write("more"), test::FailsWith("No space left"));
  EXPECT_FALSE(console.reader_left());
  close(full);
}

}  // namespace
}  // namespace gputide::client
