#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "proto/status.h"

namespace gputide::server {

// Lets queries run at once only up to a total weight, which is what bounds their memory. Safe for
// threads.
class Turns {
 public:
  explicit Turns(size_t capacity) : capacity_(capacity) {}

  // Waits for a turn, unless `cancelled`, which may be empty, comes true first. Work that weighs
  // more than the capacity runs alone.
  Status Run(size_t weight, const std::function<bool()>& cancelled,
             const std::function<Status()>& work);

 private:
  const size_t capacity_;
  std::mutex mutex_;
  std::condition_variable freed_;
  // Guarded by `mutex_`.
  size_t taken_ = 0;
};

}  // namespace gputide::server
