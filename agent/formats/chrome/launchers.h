#pragma once

#include <absl/container/flat_hash_map.h>

#include "agent/formats/chrome/trace.h"

namespace gputide::agent::chrome {

// Which process the events under a GPU's pid belong to. Files do not say, but correlation ids
// mean something only within a process.
class Launchers {
 public:
  // If several processes launch work, this moves each piece of work to a row of its launcher's.
  static StatusOr<Launchers> Find(Trace& trace);

  // For what has no launch in the file. kNone if there is no process to be had.
  Ident Of(ThreadIndex thread) const {
    const auto entry = by_thread_.find(thread);
    return entry == by_thread_.end() ? otherwise_ : entry->second;
  }

 private:
  enum class Part : uint8_t { kLaunch, kWork, kNeither };

  Status MatchWork(Trace& trace, const std::vector<Part>& parts);

  absl::flat_hash_map<ThreadIndex, Ident> by_thread_;
  Ident otherwise_ = Ident::kNone;
};

}  // namespace gputide::agent::chrome
