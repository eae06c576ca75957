#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "proto/status.h"

namespace gputide::server {

// Lets only so many queries run at once, which is what bounds their memory. Safe for threads.
class Turns {
 public:
  explicit Turns(int count) : free_(count) {}

  // Waits for a turn, unless `cancelled`, which may be empty, comes true first.
  Status Run(const std::function<bool()>& cancelled, const std::function<Status()>& work);

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  // Guarded by `mutex_`.
  int free_;
};

}  // namespace gputide::server
