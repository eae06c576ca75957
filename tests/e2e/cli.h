#pragma once

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace gputide::test {

using Words = std::vector<std::string>;

// A CSV record, by column.
struct Row : std::map<std::string, std::string> {
  int64_t Int(const std::string& column) const { return std::stoll(at(column)); }
};
using Rows = std::vector<Row>;

Rows ParseCsv(const std::string& text);
Words ColumnOf(const Rows& rows, const std::string& column);
int64_t Sum(const Rows& rows, const std::string& column);
Words Lines(const std::string& text);

// The shipped recording of an H100.
std::string TrainTrace();
// Chrome JSON for a kernel, with times in microseconds. `name` is as JSON writes it.
std::string Kernel(const std::string& name, int64_t ts, int64_t dur, int gpu = 0);
std::string Trace(const Words& events);
// Simulated: kernel i starts at 1,000 + 2i µs and lasts 1 µs.
std::string ManyKernels(int count);

// Runs the real CLI on a scratch data folder: with an embedded server, or against a separate one.
class Cli {
 public:
  enum class Mode { kEmbedded, kServer };
  explicit Cli(Mode mode = Mode::kEmbedded);

  const TempDir& scratch() const { return scratch_; }
  std::filesystem::path data_dir() const { return scratch_.path() / "data"; }
  ServerProcess& server() { return *server_; }
  void StartServer() { server_.emplace(data_dir()); }

  Words Command(const Words& arguments) const;
  Outcome Run(const Words& arguments, const ProcessOptions& options = {}) const;
  // These throw unless the command succeeds.
  std::string Out(const Words& arguments, const ProcessOptions& options = {}) const;
  Rows Csv(Words arguments) const;
  void Import(const std::string& name, const std::string& trace) const;

  Words CaptureNames() const { return ColumnOf(Csv({"captures"}), "name"); }

 private:
  TempDir scratch_;
  std::optional<ServerProcess> server_;
};

inline void PrintTo(Cli::Mode mode, std::ostream* stream) {
  *stream << (mode == Cli::Mode::kEmbedded ? "Embedded" : "Server");
}

// The program ended with `code`, and stderr contains `text`.
testing::Matcher<const Outcome&> Exits(int code, const std::string& text = "");

}  // namespace gputide::test
