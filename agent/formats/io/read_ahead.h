#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "proto/status.h"

namespace gputide::agent {

// Runs `produce` on a thread of its own, a few items ahead of `consume` on this one. Items are
// reused. `produce` returns false when it had no more to give; an error from either ends both.
template <typename Item>
Status ReadAhead(const std::function<StatusOr<bool>(Item&)>& produce,
                 const std::function<Status(const Item&)>& consume) {
  std::array<Item, 8> ring;
  std::mutex mutex;
  std::condition_variable changed;
  // Guarded by `mutex`.
  size_t produced = 0;
  size_t consumed = 0;
  bool producer_done = false;
  Status producer_status;
  Status consumer_status;

  std::jthread producer([&] {
    std::unique_lock lock(mutex);
    while (!producer_done) {
      if (produced - consumed == ring.size()) {
        // Waking for several items at once saves most of the waking.
        changed.wait(
            lock, [&] { return produced - consumed <= ring.size() / 2 || !consumer_status.ok(); });
      }
      if (!consumer_status.ok()) return;
      Item& item = ring[produced % ring.size()];
      lock.unlock();
      const StatusOr<bool> more = produce(item);
      lock.lock();
      producer_status = more.status();
      producer_done = !more.value_or(false);
      if (!producer_done) ++produced;
      changed.notify_one();
    }
  });

  std::unique_lock lock(mutex);
  while (consumer_status.ok()) {
    changed.wait(lock, [&] { return consumed < produced || producer_done; });
    if (consumed == produced) return producer_status;
    const Item& item = ring[consumed % ring.size()];
    lock.unlock();
    const Status status = consume(item);
    lock.lock();
    consumer_status = status;
    ++consumed;
    if (produced - consumed <= ring.size() / 2 || !status.ok()) changed.notify_one();
  }
  return consumer_status;
}

}  // namespace gputide::agent
