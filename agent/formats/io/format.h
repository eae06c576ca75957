#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "agent/encoding/encoder.h"
#include "agent/formats/io/input.h"

namespace gputide::agent {

// What a format reads one file with. Its functions are for the thread that reads.
struct ReadContext {
  // For the details of losses. UTF-8.
  std::string file_name;
  std::filesystem::path scratch_dir;
  // Of this file, from 0 to 1.
  std::function<void(double fraction)> on_progress;
  // Starts a feed from a new host. `host_name` is what the file calls it, or empty. The caller of
  // the format flushes the encoder.
  std::function<Encoder&(const std::string& host_name)> open_feed;
};

struct Format {
  std::string_view description;
  bool (*recognizes)(std::string_view head);
  // An error names the place and the cause; the caller adds the file.
  Status (*read)(Input& input, const ReadContext& context);
};

}  // namespace gputide::agent
