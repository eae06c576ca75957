#include "server/store/sqlite_heap.h"

#include <sqlite3.h>

#include <atomic>
#include <optional>

namespace gputide::server {
namespace {

sqlite3_mem_methods system_heap;
struct Budget {
  int64_t limit;
  int64_t limit_of_all;
  int64_t taken = 0;
};
thread_local std::optional<Budget> budget;
std::atomic<int64_t> taken_by_all = 0;

bool Fits(int64_t bytes) {
  return !budget ||
         (budget->taken + bytes <= budget->limit && taken_by_all + bytes <= budget->limit_of_all);
}

void Count(void* memory, int64_t sign) {
  if (!budget || memory == nullptr) return;
  const int64_t bytes = sign * system_heap.xSize(memory);
  budget->taken += bytes;
  taken_by_all += bytes;
}

void* Allocate(int bytes) {
  void* memory = Fits(bytes) ? system_heap.xMalloc(bytes) : nullptr;
  Count(memory, 1);
  return memory;
}

void Free(void* memory) {
  Count(memory, -1);
  system_heap.xFree(memory);
}

void* Reallocate(void* memory, int bytes) {
  Count(memory, -1);
  void* moved = Fits(bytes) ? system_heap.xRealloc(memory, bytes) : nullptr;
  Count(moved != nullptr ? moved : memory, 1);
  return moved;
}

}  // namespace

Status InstallSqliteHeap() {
  static const bool kInstalled = [] {
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &system_heap) != SQLITE_OK) return false;
    sqlite3_mem_methods limited = system_heap;
    limited.xMalloc = Allocate;
    limited.xFree = Free;
    limited.xRealloc = Reallocate;
    // Its statistics put one lock around every allocation of every thread.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &limited) == SQLITE_OK;
  }();
  return kInstalled ? Ok() : Error(Code::kInternal, "SQLite was in use before the store began");
}

ScopedSqliteHeapLimit::ScopedSqliteHeapLimit(int64_t bytes, int64_t bytes_of_all) {
  budget = {bytes, bytes_of_all};
}

ScopedSqliteHeapLimit::~ScopedSqliteHeapLimit() {
  // Pooled connections keep some, which is no longer this thread's.
  taken_by_all -= budget->taken;
  budget.reset();
}

}  // namespace gputide::server
