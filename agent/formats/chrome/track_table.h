#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "agent/encoding/encoder.h"
#include "agent/formats/chrome/header.h"
#include "agent/formats/chrome/launchers.h"
#include "agent/formats/chrome/layout.h"
#include "agent/formats/chrome/placement.h"

namespace gputide::agent::chrome {

// Gives rows their tracks, and defines those and their processes at first use.
class TrackTable {
 public:
  // Defines the GPUs that are used, so it comes before all else that uses the encoder.
  TrackTable(const Layout& layout, const Header& header, const Launchers& launchers,
             Encoder& encoder);

  const Placement& PlacementOf(RowIndex row) const { return rows_[Raw(row)].placement; }
  TrackId TrackOf(RowIndex row) {
    TrackId& track = rows_[Raw(row)].track;
    if (track == TrackId::kNone) track = DefineTrack(row);
    return track;
  }

 private:
  struct PlacedRow {
    Placement placement;
    TrackId track = TrackId::kNone;
  };

  TrackId DefineTrack(RowIndex row);
  ProcessId DefineProcess(Ident pid);

  const Layout& layout_;
  const Header& header_;
  const Launchers& launchers_;
  Encoder& encoder_;
  std::vector<PlacedRow> rows_;
  std::map<uint32_t, GpuId> gpus_;
  absl::flat_hash_map<Ident, ProcessId> processes_;
  absl::flat_hash_map<std::tuple<ThreadIndex, GpuId, ProcessId, int64_t>, TrackId> tracks_;
};

}  // namespace gputide::agent::chrome
