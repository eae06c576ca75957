#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/formats/chrome/layout.h"
#include "proto/model.pb.h"

namespace gputide::agent::chrome {

// Where a row's events belong, by the conventions of the program that wrote the file.
struct Placement {
  // The kind of the slices of an undecided row.
  enum class Kinds : uint8_t { kAsRecorded, kCopies, kApi, kMarkers, kCpu };

  std::optional<uint32_t> gpu;
  // kNone if the pid is only a GPU's: the row then belongs to whichever process launched work.
  Ident process = Ident::kNone;
  Kinds kinds = Kinds::kAsRecorded;
  std::string track_name;
  int64_t sort_key = 0;

  pb::SliceKind KindOf(pb::SliceKind recorded, bool has_correlation) const;
};

// Kineto keeps its own events under pids that are no process.
bool IsKinetoBookkeeping(const Layout& layout, Ident pid);

Placement Place(const Layout& layout, const Row& row);

}  // namespace gputide::agent::chrome
