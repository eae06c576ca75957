#include "tests/bench/import/enlarged_trace.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <string>
#include <vector>

#include "agent/formats/io/input.h"
#include "tests/support/files.h"
#include "tests/support/status_matchers.h"

namespace gputide::bench {
namespace {

using test::Must;

// Each copy adds this to the key's integer, which for "ts" is a second.
constexpr int64_t kStep = 1'000'000;
constexpr std::array<std::string_view, 6> kShiftedKeys = {
    R"("ts": )",     R"("id": )",          R"("correlation": )",
    R"("Ev Idx": )", R"("External id": )", R"("Sequence number": )"};

struct Shifted {
  size_t begin;
  size_t end;
  int64_t value;
};

std::string ReadRecording() {
  const auto input = Must(agent::Input::Open(test::DataFile("h100-train.kineto.json.gz")));
  std::string text;
  std::string part(1 << 20, '\0');
  while (const size_t bytes = Must(input->Read(part))) text.append(part, 0, bytes);
  return text;
}

std::vector<Shifted> FindShifted(std::string_view events) {
  std::vector<Shifted> found;
  for (const std::string_view key : kShiftedKeys) {
    for (size_t at = events.find(key); at != std::string_view::npos; at = events.find(key, at)) {
      at += key.size();
      int64_t value = 0;
      const char* end = std::from_chars(&events[at], events.data() + events.size(), value).ptr;
      found.push_back({at, static_cast<size_t>(end - events.data()), value});
    }
  }
  std::ranges::sort(found, {}, &Shifted::begin);
  return found;
}

}  // namespace

int64_t WriteEnlargedTrace(const std::filesystem::path& path, uint64_t bytes) {
  const std::string recording = ReadRecording();
  const size_t begin = recording.find('[', recording.find("traceEvents")) + 1;
  const size_t end = recording.rfind(']');
  const std::string_view events = std::string_view(recording).substr(begin, end - begin);
  const std::vector<Shifted> shifted = FindShifted(events);

  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << recording.substr(0, begin);
  int64_t copies = 0;
  std::string copy;
  do {
    copy.assign(copies == 0 ? 0 : 1, ',');
    size_t done = 0;
    for (const Shifted& number : shifted) {
      copy += events.substr(done, number.begin - done);
      copy += std::to_string(number.value + copies * kStep);
      done = number.end;
    }
    file << copy << events.substr(done);
    ++copies;
  } while (static_cast<uint64_t>(file.tellp()) < bytes);
  file << recording.substr(end);
  return copies;
}

}  // namespace gputide::bench
