#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "agent/encoding/encoder.h"

namespace gputide::agent {

// Counts what a file loses, as one loss for each reason.
class LossTally {
 public:
  // `describe` says where and why. It is called only if `offset`, the place in the file, is the
  // reason's first so far. `span` is empty if the time is unknown.
  void Add(pb::LossReason reason, uint64_t offset, const std::function<std::string()>& describe,
           Span span = {});

  // Empty if nothing was lost for that reason.
  std::string FirstDetail(pb::LossReason reason) const;

  void WriteTo(Encoder& encoder, const std::string& source, std::string_view file_name) const;

 private:
  struct Total {
    uint64_t count = 0;
    uint64_t first_offset = 0;
    std::string first_detail;
    Span span;
    bool time_known = true;
  };

  std::map<pb::LossReason, Total> totals_;
};

}  // namespace gputide::agent
