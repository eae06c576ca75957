#include "server/http/connections.h"

#include <algorithm>

namespace gputide::server::http {

Connections::Seat::Seat(Connections& all, std::function<void()> shut_down)
    : all_(all), entry_(all.entries_.insert(all.entries_.end(), {std::move(shut_down)})) {
  if (all.dropping_all_) Drop(*entry_);
}

Connections::Seat::~Seat() { all_.entries_.erase(entry_); }

void Connections::Seat::Waiting(size_t unsent_bytes) {
  entry_->waiting_since = Clock::now();
  entry_->unsent_bytes = unsent_bytes;
  if (unsent_bytes > 0) all_.DropStalledReaders();
}

void Connections::Seat::Working() {
  entry_->waiting_since.reset();
  entry_->unsent_bytes = 0;
}

bool Connections::MakeRoom() {
  size_t open = std::ranges::count(entries_, false, &Entry::dropped);
  for (; open > limits_.connections; --open) {
    Entry* slowest = LongestWaiting(0);
    if (slowest == nullptr) return false;
    Drop(*slowest);
  }
  return true;
}

void Connections::DropAll() {
  dropping_all_ = true;
  std::ranges::for_each(entries_, Drop);
}

void Connections::Drop(Entry& entry) {
  entry.shut_down();
  entry.dropped = true;
}

Connections::Entry* Connections::LongestWaiting(size_t min_unsent_bytes) {
  Entry* longest = nullptr;
  for (Entry& entry : entries_) {
    if (entry.dropped || !entry.waiting_since || entry.unsent_bytes < min_unsent_bytes) continue;
    if (longest == nullptr || entry.waiting_since < longest->waiting_since) longest = &entry;
  }
  return longest;
}

void Connections::DropStalledReaders() {
  size_t unsent_bytes = 0;
  for (const Entry& entry : entries_) unsent_bytes += entry.dropped ? 0 : entry.unsent_bytes;
  while (unsent_bytes > limits_.unsent_bytes) {
    Entry& slowest = *LongestWaiting(1);
    if (Clock::now() - *slowest.waiting_since < limits_.stall_time) return;
    unsent_bytes -= slowest.unsent_bytes;
    Drop(slowest);
  }
}

}  // namespace gputide::server::http
