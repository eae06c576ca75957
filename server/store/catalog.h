#pragma once

#include <absl/container/flat_hash_map.h>

#include <filesystem>
#include <string>
#include <vector>

#include "proto/ids.h"
#include "proto/model.pb.h"
#include "server/store/database.h"

namespace gputide::server {

// The list of captures, in memory and in SQLite. Not safe for threads.
class Catalog {
 public:
  Status Open(const std::filesystem::path& path);

  // Newest first.
  std::vector<pb::Capture> List() const;
  // Null if there is none. Valid until the next change.
  const pb::Capture* Find(const std::string& id_or_name) const;
  // Whether a capture could be given this name.
  Status CheckName(const std::string& name) const;

  // Adds or replaces by id.
  Status Save(const pb::Capture& capture);
  Status Remove(const std::string& id);
  // The same two, in memory only.
  void Remember(const pb::Capture& capture);
  void Forget(const std::string& id);

 private:
  Database db_;
  absl::flat_hash_map<std::string, pb::Capture> by_id_;
  absl::flat_hash_map<std::string, std::string> id_by_name_;
};

}  // namespace gputide::server
