#include <set>

#include "client/commands.h"
#include "client/output/units.h"

namespace gputide::client {
namespace {

constexpr int64_t kMaxSeconds = 600;

struct SqlArguments {
  std::string sql;
  std::optional<int64_t> limit;
  std::optional<int64_t> seconds;
  Format format = Format::kTable;
};

std::vector<Column> ColumnsOf(const pb::SqlResponse& first, const Screen& screen) {
  std::vector<Column> columns;
  std::set<std::string> taken = {""};
  for (const std::string& given : first.columns()) {
    // A reader of JSON would keep only one of two equal names.
    std::string name = given;
    for (int n = 2; !taken.insert(name).second; ++n) name = fmt::format("{}:{}", given, n);
    // Names are shortened only where they would be cut anyway.
    columns.push_back({name, name, name == "name" && screen.width ? Style::kName : Style::kPlain});
  }
  return columns;
}

Cell CellOf(const pb::SqlValue& value) {
  switch (value.value_case()) {
    case pb::SqlValue::kInteger:
      return value.integer();
    case pb::SqlValue::kReal:
      return value.real();
    case pb::SqlValue::kText:
      return value.text();
    default:
      return Null();
  }
}

Status RunSql(const SqlArguments& arguments, Session& session) {
  Console& console = session.console();
  ASSIGN_OR_RETURN(const Channel channel, session.Connect());
  pb::SqlRequest request;
  request.set_sql(arguments.sql);
  request.set_max_rows(arguments.limit.value_or(0));
  request.set_time_limit_ms(arguments.seconds.value_or(0) * 1000);

  std::unique_ptr<RowPrinter> rows;
  std::vector<Cell> cells;
  bool truncated = false;
  uint64_t lost = 0;
  const auto print = [&](const pb::SqlResponse& part) {
    if (!rows) {
      rows = RowPrinter::For(arguments.format, ColumnsOf(part, console.screen()), console);
      cells.resize(part.columns_size());
    }
    for (const pb::SqlRow& row : part.rows()) {
      if (std::ssize(cells) != row.values_size()) {
        return Error(Code::kInternal, "the server sent a row of the wrong length");
      }
      std::ranges::transform(row.values(), cells.begin(), CellOf);
      RETURN_IF_ERROR(rows->Add(cells));
    }
    truncated = part.truncated();
    lost = part.lost();
    return Ok();
  };
  RETURN_IF_ERROR(channel.Sql(request, print));
  if (rows) RETURN_IF_ERROR(rows->Finish());
  if (truncated) console.Note("There are more rows than --limit.");
  if (lost > 0) {
    console.Note(fmt::format(
        "warning: the captures that were read lost {}; `gputide summary` and the table `losses` "
        "say why",
        FormatCount(lost, "event")));
  }
  return Ok();
}

}  // namespace

Command SqlCommand() {
  auto arguments = std::make_shared<SqlArguments>();
  return {
      .name = "sql",
      .summary = "Run read-only SQL on the tables slices, counters and losses",
      .examples = {R"(sql "SELECT kind, count(*) FROM slices GROUP BY kind")",
                   R"(sql "SELECT * FROM slices WHERE capture = 'train'" --format csv)"},
      .options = {Required(Text("QUERY", "", "One statement, in SQLite's dialect", arguments->sql)),
                  Number("--limit", "At most this many rows (default: all)", 1, INT64_MAX,
                         arguments->limit),
                  Number("--time-limit", "Give up after this many seconds (default: 30)", 1,
                         kMaxSeconds, arguments->seconds),
                  FormatOption(arguments->format)},
      .activity = "running the query",
      .run = [arguments](Session& session) { return RunSql(*arguments, session); }};
}

}  // namespace gputide::client
