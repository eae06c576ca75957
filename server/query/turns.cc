#include "server/query/turns.h"

#include <absl/cleanup/cleanup.h>

namespace gputide::server {

Status Turns::Run(const std::function<bool()>& cancelled, const std::function<Status()>& work) {
  std::unique_lock lock(mutex_);
  while (!freed_.wait_for(lock, std::chrono::milliseconds(20), [this] { return free_ > 0; })) {
    if (cancelled && cancelled()) return Error(Code::kCancelled, "the query was cancelled");
  }
  --free_;
  lock.unlock();
  const absl::Cleanup end_turn = [&] {
    lock.lock();
    ++free_;
    freed_.notify_one();
  };
  return work();
}

}  // namespace gputide::server
