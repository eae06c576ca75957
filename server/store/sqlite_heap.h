#pragma once

#include <cstdint>

#include "proto/status.h"

// SQLite's own heap limit is one for the process, where a user's query would starve ingest. This
// one is for a thread.
namespace gputide::server {

// Must come before the process's first use of SQLite. Later calls return the first one's result.
Status InstallSqliteHeap();

// While it lives, SQLite can take only so many more bytes on this thread, and only while all such
// threads together have taken less than `bytes_of_all`.
class ScopedSqliteHeapLimit {
 public:
  ScopedSqliteHeapLimit(int64_t bytes, int64_t bytes_of_all);
  ~ScopedSqliteHeapLimit();
  ScopedSqliteHeapLimit(const ScopedSqliteHeapLimit&) = delete;
  ScopedSqliteHeapLimit& operator=(const ScopedSqliteHeapLimit&) = delete;
};

}  // namespace gputide::server
