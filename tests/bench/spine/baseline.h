#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/bench/standard_load.h"

struct sqlite3;

namespace gputide::bench {

// The obvious store, against which gputide is measured: a SQLite row for each slice, in a
// WITHOUT ROWID table keyed by (track, ts), with WAL, prepared inserts, 100,000 rows a transaction
// and the default cache. Queries scan in C++, which is several times faster than GROUP BY.
class Baseline {
 public:
  struct Total {
    uint64_t count = 0;
    int64_t sum_ns = 0;

    bool operator==(const Total&) const = default;
  };
  struct Bucket {
    uint32_t count = 0;
    int64_t busy_ns = 0;
    int64_t longest_ns = 0;
    int64_t longest_name = 0;
  };

  // Stores the load in a new file. Errors throw.
  Baseline(const std::filesystem::path& path, const StandardLoad& load);

  // Of all slices, by track. `span` is aligned to `bucket_ns`.
  std::vector<std::vector<Bucket>> Timeline(Span span, int64_t bucket_ns) const;
  // Of the slices that lie inside `span`, by name.
  std::map<std::string, Total> Totals(Span span) const;

 private:
  void Execute(const char* sql) const;
  template <typename Visit>
  void Scan(Span span, Visit visit) const;

  LoadOptions options_;
  std::shared_ptr<sqlite3> db_;
};

}  // namespace gputide::bench
