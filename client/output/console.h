#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>

#include "client/output/progress.h"
#include "client/output/terminal.h"
#include "proto/status.h"

namespace gputide::client {

// Data goes to one descriptor, through a buffer; notes and progress go to stderr. For one thread.
class Console {
 public:
  explicit Console(int descriptor = STDOUT_FILENO) : Console(descriptor, Screen::Of(descriptor)) {}
  Console(int descriptor, const Screen& screen);

  const Screen& screen() const { return screen_; }

  // The first failure sticks.
  Status Write(std::string_view data);
  Status Flush();
  // The failure was that the reader of a pipe has seen enough.
  bool reader_left() const { return reader_left_; }

  // One line on stderr, after the data so far. The text is made printable.
  void Note(std::string_view text);

  // Progress ends by itself when anything else is about to appear on the screen.
  void StartProgress(const std::string& activity) { progress_.emplace(activity); }
  void ShowProgress(const std::string& activity, double fraction);
  void EndProgress() { progress_.reset(); }

 private:
  int descriptor_;
  Screen screen_;
  bool is_file_ = false;
  std::string buffer_;
  Status status_;
  bool reader_left_ = false;
  std::optional<Progress> progress_;
};

}  // namespace gputide::client
