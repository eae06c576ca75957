#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"
#include "server/store/layout.h"

namespace gputide::server {

// A capture's names. They stay on disk, behind a small cache, since there may be millions.
class LabelTable {
 public:
  explicit LabelTable(Database& db) : db_(db) {}

  LabelId Intern(pb::SliceKind kind, std::string_view name);
  // Of any kind.
  std::vector<LabelId> Find(std::string_view name);
  // Valid until the next call.
  const std::string& Name(LabelId label);
  void ForEach(const std::function<void(LabelId label, std::string_view name)>& visit);

  // Must follow a rollback, which frees ids.
  void Forget();

 private:
  Database& db_;
  absl::flat_hash_map<LabelId, std::string> names_;
  size_t cached_bytes_ = 0;
};

}  // namespace gputide::server
