#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace gputide::client {

// Tells on stderr that work is going on, once it has lasted long enough to wonder. On a terminal
// that is one line, erased at the end. In a log it is a line now and then, if the fraction is
// known.
class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();

  // Cheap enough to call often.
  void Set(const std::string& activity, double fraction);

 private:
  void Run();
  std::string Line(std::chrono::seconds elapsed, bool with_bar) const;

  std::mutex mutex_;
  std::condition_variable wake_;
  // Guarded by mutex_.
  std::string activity_;
  std::optional<double> fraction_;
  bool done_ = false;

  std::thread thread_;
};

}  // namespace gputide::client
