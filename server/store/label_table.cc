#include "server/store/label_table.h"

#include <xxhash.h>

namespace gputide::server {
namespace {

constexpr size_t kCacheBytes = 4 << 20;
constexpr size_t kCacheEntryBytes = 64;

// Indexing names themselves would store each twice, and C++ kernels' names are long.
int64_t HashOf(std::string_view name) {
  return static_cast<int64_t>(XXH3_64bits(name.data(), name.size()));
}

}  // namespace

LabelId LabelTable::Intern(pb::SliceKind kind, std::string_view name) {
  const int64_t hash = HashOf(name);
  if (const auto known = db_.Int("SELECT id FROM labels WHERE hash = ? AND kind = ? AND name = ?",
                                 hash, kind, name)) {
    return static_cast<LabelId>(*known);
  }
  db_.Run("INSERT INTO labels(hash, kind, name) VALUES (?, ?, ?)", hash, kind, name);
  return static_cast<LabelId>(db_.LastRowId());
}

std::vector<LabelId> LabelTable::Find(std::string_view name) {
  std::vector<LabelId> found;
  Rows rows = db_.Query("SELECT id FROM labels WHERE hash = ? AND name = ?", HashOf(name), name);
  while (rows.Next()) found.push_back(static_cast<LabelId>(rows.Int(0)));
  return found;
}

const std::string& LabelTable::Name(LabelId label) {
  if (cached_bytes_ > kCacheBytes) Forget();
  const auto [entry, is_new] = names_.try_emplace(label);
  if (is_new) {
    Rows row = db_.Query("SELECT name FROM labels WHERE id = ?", Raw(label));
    if (row.Next()) entry->second = row.Bytes(0);
    cached_bytes_ += entry->second.size() + kCacheEntryBytes;
  }
  return entry->second;
}

void LabelTable::ForEach(const std::function<void(LabelId, std::string_view)>& visit) {
  for (Rows rows = db_.Query("SELECT id, name FROM labels"); rows.Next();) {
    visit(static_cast<LabelId>(rows.Int(0)), rows.Bytes(1));
  }
}

void LabelTable::Forget() {
  names_.clear();
  cached_bytes_ = 0;
}

}  // namespace gputide::server
