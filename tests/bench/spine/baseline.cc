#include "tests/bench/spine/baseline.h"

#include <sqlite3.h>

#include <bit>
#include <stdexcept>

namespace gputide::bench {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

void Expect(sqlite3* db, int result, int expected) {
  if (result != expected) throw std::runtime_error(sqlite3_errmsg(db));
}

Statement Prepare(sqlite3* db, const char* sql) {
  sqlite3_stmt* statement = nullptr;
  Expect(db, sqlite3_prepare_v2(db, sql, -1, &statement, nullptr), SQLITE_OK);
  return {statement, sqlite3_finalize};
}

void Bind(const Statement& statement, std::initializer_list<int64_t> values) {
  sqlite3_reset(statement.get());
  int position = 0;
  for (const int64_t value : values) sqlite3_bind_int64(statement.get(), ++position, value);
}

}  // namespace

Baseline::Baseline(const std::filesystem::path& path, const StandardLoad& load)
    : options_(load.options()) {
  sqlite3* db = nullptr;
  const int opened = sqlite3_open_v2(
      path.c_str(), &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  db_ = {db, sqlite3_close};
  Expect(db, opened, SQLITE_OK);
  Execute(
      "PRAGMA journal_mode = WAL; CREATE TABLE slices(track INTEGER, ts INTEGER, dur INTEGER, "
      "name INTEGER, correlation INTEGER, PRIMARY KEY(track, ts)) WITHOUT ROWID; BEGIN");
  const Statement insert = Prepare(db, "INSERT INTO slices VALUES (?, ?, ?, ?, ?)");
  load.ForEach([&](const LoadSlice& slice) {
    // Times count from the load's start, which keeps rows as small as they can be.
    Bind(insert, {slice.track, slice.start_ns - options_.start_ns, slice.dur_ns, slice.name,
                  slice.correlation});
    Expect(db, sqlite3_step(insert.get()), SQLITE_DONE);
    if (slice.correlation % 100'000 == 0) Execute("COMMIT; BEGIN");
  });
  Execute("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
}

void Baseline::Execute(const char* sql) const {
  Expect(db_.get(), sqlite3_exec(db_.get(), sql, nullptr, nullptr, nullptr), SQLITE_OK);
}

template <typename Visit>
void Baseline::Scan(Span span, Visit visit) const {
  const Statement rows =
      Prepare(db_.get(), "SELECT ts, dur, name FROM slices WHERE track = ? AND ts >= ? AND ts < ?");
  for (uint32_t track = 0; track < options_.tracks; ++track) {
    Bind(rows, {track, span.start_ns - options_.start_ns, span.end_ns - options_.start_ns});
    while (sqlite3_step(rows.get()) == SQLITE_ROW) {
      visit(track, sqlite3_column_int64(rows.get(), 0) + options_.start_ns,
            sqlite3_column_int64(rows.get(), 1), sqlite3_column_int64(rows.get(), 2));
    }
  }
}

std::vector<std::vector<Baseline::Bucket>> Baseline::Timeline(Span span, int64_t bucket_ns) const {
  const int level = std::countr_zero(static_cast<uint64_t>(bucket_ns));
  std::vector rows(options_.tracks, std::vector<Bucket>(span.length_ns() >> level));
  Scan(span, [&](uint32_t track, int64_t start_ns, int64_t dur_ns, int64_t name) {
    int64_t offset_ns = start_ns - span.start_ns;
    Bucket* bucket = &rows[track][offset_ns >> level];
    ++bucket->count;
    if (dur_ns > bucket->longest_ns)
      std::tie(bucket->longest_ns, bucket->longest_name) = std::tie(dur_ns, name);
    for (const int64_t end_ns = std::min(offset_ns + dur_ns, span.length_ns()); offset_ns < end_ns;
         ++bucket) {
      const int64_t part_end_ns = std::min(end_ns, ((offset_ns >> level) + 1) << level);
      bucket->busy_ns += part_end_ns - offset_ns;
      offset_ns = part_end_ns;
    }
  });
  return rows;
}

std::map<std::string, Baseline::Total> Baseline::Totals(Span span) const {
  std::vector<Total> totals(options_.names);
  Scan(span, [&](uint32_t /*track*/, int64_t start_ns, int64_t dur_ns, int64_t name) {
    if (start_ns + dur_ns <= span.end_ns)
      totals[name] = {totals[name].count + 1, totals[name].sum_ns + dur_ns};
  });
  std::map<std::string, Total> by_name;
  for (uint32_t name = 0; name < totals.size(); ++name) {
    if (totals[name].count > 0) by_name[StandardLoad::Name(name)] = totals[name];
  }
  return by_name;
}

}  // namespace gputide::bench
