#include "server/store/sqlite_heap.h"

#include <sqlite3.h>

#include <optional>

namespace gputide::server {
namespace {

sqlite3_mem_methods system_heap;
thread_local std::optional<int64_t> bytes_left;

bool Fits(int64_t bytes) { return !bytes_left || bytes <= *bytes_left; }

void Count(void* memory, int64_t sign) {
  if (bytes_left && memory != nullptr) *bytes_left -= sign * system_heap.xSize(memory);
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

ScopedSqliteHeapLimit::ScopedSqliteHeapLimit(int64_t bytes) { bytes_left = bytes; }

ScopedSqliteHeapLimit::~ScopedSqliteHeapLimit() { bytes_left.reset(); }

}  // namespace gputide::server
