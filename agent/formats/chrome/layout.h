#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/ids.h"
#include "proto/status.h"

namespace gputide::agent::chrome {

// A pid or tid: a number, or a name that the Layout holds.
enum class Ident : int64_t { kNone = std::numeric_limits<int64_t>::min() };

// Indexes into a Layout.
enum class ThreadIndex : uint32_t {};
enum class RowIndex : uint32_t {};

// What an event alone says about where it belongs.
enum class Role : uint8_t {
  kHost,
  kGpuWork,
  kGpuAnnotation,
  kGpuSync,
  // The names of its process and thread decide.
  kUndecided,
  // The same, but it is never work.
  kInstant,
};

// What metadata events say of a process or thread.
struct Labels {
  std::string name;
  std::string labels;
  std::optional<int64_t> sort_index;
};

// Events that are ordered together.
struct Thread {
  enum class Type : uint8_t { kThread, kAsync, kCounter };

  Ident pid;
  // For async events and counters, the name of the track.
  Ident tid;
  Type type;

  bool operator==(const Thread&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Thread& thread) {
    return H::combine(std::move(state), thread.pid, thread.tid, thread.type);
  }
};

// The events of a thread that will share a track, whatever the metadata turns out to say.
struct Row {
  ThreadIndex thread;
  Role role = Role::kHost;
  bool has_correlations = false;
  // From the arguments.
  std::optional<uint32_t> device;
  // The real process, where the pid is that of a GPU or of one of rocprof's sections.
  Ident owner = Ident::kNone;

  bool operator==(const Row&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Row& row) {
    return H::combine(std::move(state), row.thread, row.role, row.has_correlations, row.device,
                      row.owner);
  }
};

// A file's processes, threads and rows, as the file has them. Past a limit, status() fails.
class Layout {
 public:
  Ident Identify(std::string_view text);
  // A name, even if it looks like a number.
  Ident Name(std::string_view text);
  // Empty for a name.
  static std::optional<int64_t> NumberOf(Ident ident);
  std::string TextOf(Ident ident) const;

  ThreadIndex Add(const Thread& thread) { return Intern(thread, thread_indexes_, threads_); }
  RowIndex Add(const Row& row) { return Intern(row, row_indexes_, rows_); }
  const Thread& operator[](ThreadIndex index) const { return threads_[Raw(index)]; }
  const Row& operator[](RowIndex index) const { return rows_[Raw(index)]; }
  const std::vector<Row>& rows() const { return rows_; }

  // `tid` is kNone for the process itself.
  void SetText(Ident pid, Ident tid, std::string Labels::* field, std::string_view text);
  void SetSortIndex(Ident pid, Ident tid, std::optional<int64_t> index);
  const Labels& LabelsOf(Ident pid, Ident tid = Ident::kNone) const;

  const Status& status() const { return status_; }

 private:
  template <typename Key, typename Index>
  Index Intern(const Key& key, absl::flat_hash_map<Key, Index>& indexes, std::vector<Key>& list) {
    const auto [entry, is_new] = indexes.try_emplace(key, static_cast<Index>(list.size()));
    if (is_new) {
      list.push_back(key);
      CheckLimits();
    }
    return entry->second;
  }
  void CheckLimits();

  absl::flat_hash_map<std::string, Ident> name_idents_;
  std::vector<std::string> names_;
  absl::flat_hash_map<Thread, ThreadIndex> thread_indexes_;
  std::vector<Thread> threads_;
  absl::flat_hash_map<Row, RowIndex> row_indexes_;
  std::vector<Row> rows_;
  absl::flat_hash_map<std::pair<Ident, Ident>, Labels> labels_;
  size_t text_bytes_ = 0;
  Status status_;
};

}  // namespace gputide::agent::chrome
