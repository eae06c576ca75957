#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "proto/rpc/channel.h"

// All that a program needs to embed the agent.
namespace gputide::agent {

struct ImportProgress {
  std::filesystem::path file;
  // Of the whole import, from 0 to 1.
  double fraction = 0;
};

struct ImportOptions {
  std::vector<std::filesystem::path> files;
  // Stands for a file's path in names and errors, where that is a pipe or a copy.
  std::filesystem::path shown_as;
  // Empty: named after the first file, with a number added if that name is taken.
  std::string name;
  // Empty: each file is its own host.
  std::string host;
  std::map<std::string, std::string> labels;
  // Where a large file's events wait to be sorted. Empty: $TMPDIR, or /var/tmp.
  std::filesystem::path scratch_dir;
  // Called on the importing thread, often. May be empty.
  std::function<void(const ImportProgress&)> on_progress;
};

// Makes one capture of the files, or none if any of them fails.
StatusOr<pb::Capture> Import(const Channel& server, const ImportOptions& options);

}  // namespace gputide::agent
