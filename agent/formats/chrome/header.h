#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "proto/ids.h"
#include "proto/model.pb.h"
#include "proto/status.h"

namespace gputide::agent::chrome {

// What the top-level members around traceEvents say. They may come before it or after.
struct Header {
  int64_t base_ns = 0;
  bool is_kineto = false;
  std::string host_name;
  std::optional<int64_t> rank;
  bool is_only_rank = false;
  // By index.
  std::map<int64_t, pb::Gpu> gpus;

  static bool Wants(std::string_view key);
  Status Read(std::string_view key, std::string_view value);

  // Empty if the file does not say.
  std::string HostLabel() const;
};

}  // namespace gputide::agent::chrome
