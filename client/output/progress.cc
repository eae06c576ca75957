#include "client/output/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "client/output/terminal.h"
#include "client/output/text.h"

namespace gputide::client {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kQuietStart(400);
constexpr milliseconds kTerminalInterval(100);
constexpr milliseconds kLogInterval(5000);
constexpr int kBarWidth = 20;
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string activity)
    : activity_(std::move(activity)), thread_([this] { Run(); }) {}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Progress::Set(const std::string& activity, double fraction) {
  const std::lock_guard lock(mutex_);
  activity_ = activity;
  fraction_ = std::clamp(fraction, 0.0, 1.0);
}

void Progress::Run() {
  const auto start = std::chrono::steady_clock::now();
  const bool redraw = ObeysEscapes(STDERR_FILENO);
  bool drawn = false;
  std::unique_lock lock(mutex_);
  for (milliseconds wait = redraw ? kQuietStart : kLogInterval;
       !wake_.wait_for(lock, wait, [&] { return done_; });) {
    const auto elapsed = std::chrono::steady_clock::now() - start;
    const std::string line = Line(std::chrono::floor<std::chrono::seconds>(elapsed), redraw);
    if (redraw) {
      const int width = TerminalWidth(STDERR_FILENO).value_or(80);
      std::fputs((kEraseLine + Truncate(line, width - 1)).c_str(), stderr);
      drawn = true;
      wait = kTerminalInterval;
    } else if (fraction_) {
      std::fputs((line + "\n").c_str(), stderr);
    }
  }
  if (drawn) std::fputs(kEraseLine, stderr);
}

std::string Progress::Line(std::chrono::seconds elapsed, bool with_bar) const {
  std::string line;
  if (fraction_ && with_bar) {
    const int filled = static_cast<int>(*fraction_ * kBarWidth);
    line = Repeat("█", filled) + Repeat("░", kBarWidth - filled) + " ";
  }
  if (fraction_) line += fmt::format("{:3}%  ", static_cast<int>(*fraction_ * 100));
  return line + fmt::format("{}s  {}", elapsed.count(), Printable(activity_));
}

}  // namespace gputide::client
