#pragma once

#include <future>

struct sqlite3;

namespace gputide::server {

// Copies a writer's write-ahead log into its file on another thread, so that ingest does not wait
// for the second write of every byte. A checkpoint that fails leaves the data safe in the log.
// Belongs to the writer's thread.
class Checkpointer {
 public:
  // Takes over the connection's automatic checkpoints, until it is destroyed.
  explicit Checkpointer(sqlite3* writer);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

  // Copies all of the log and truncates it, unless a reader is in the way.
  void EmptyLog();

 private:
  void AfterCommit(int log_pages);
  void Await();
  void Copy(int mode);

  sqlite3* writer_;
  // Used by `copying_` while that is valid.
  sqlite3* own_ = nullptr;
  std::future<void> copying_;
  int pages_at_last_copy_ = 0;
};

}  // namespace gputide::server
