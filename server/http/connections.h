#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <list>
#include <optional>

#include "server/http/limits.h"

namespace gputide::server::http {

// The open connections, and which to drop when sockets or memory run short: those that have kept
// the server waiting longest. For one thread.
class Connections {
  using Clock = std::chrono::steady_clock;
  struct Entry {
    std::function<void()> shut_down;
    // Absent while the server is at work for the client.
    std::optional<Clock::time_point> waiting_since;
    size_t unsent_bytes = 0;
    bool dropped = false;
  };

 public:
  // One connection's place.
  class Seat {
   public:
    // `shut_down` must make whatever the connection does fail, so that it ends by itself.
    Seat(Connections& all, std::function<void()> shut_down);
    ~Seat();
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    // The client has the next move: to send, or to read an answer of this size.
    void Waiting(size_t unsent_bytes = 0);
    void Working();

   private:
    Connections& all_;
    std::list<Entry>::iterator entry_;
  };

  explicit Connections(const Limits& limits) : limits_(limits) {}

  // Gets back within the limit after a new seat. False if the server is at work for all the others.
  bool MakeRoom();
  // Also those that come later.
  void DropAll();

 private:
  static void Drop(Entry& entry);
  Entry* LongestWaiting(size_t min_unsent_bytes);
  void DropStalledReaders();

  const Limits& limits_;
  std::list<Entry> entries_;
  bool dropping_all_ = false;
};

}  // namespace gputide::server::http
