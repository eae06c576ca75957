#include "server/query/turns.h"

#include <absl/cleanup/cleanup.h>

namespace gputide::server {

Status Turns::Run(size_t weight, const std::function<bool()>& cancelled,
                  const std::function<Status()>& work) {
  std::unique_lock lock(mutex_);
  while (!freed_.wait_for(lock, std::chrono::milliseconds(20),
                          [&] { return taken_ == 0 || taken_ + weight <= capacity_; })) {
    if (cancelled && cancelled()) return Error(Code::kCancelled, "the query was cancelled");
  }
  taken_ += weight;
  lock.unlock();
  const absl::Cleanup end_turn = [&] {
    lock.lock();
    taken_ -= weight;
    freed_.notify_all();
  };
  return work();
}

}  // namespace gputide::server
