#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <tuple>

#include "agent/formats/chrome/layout.h"
#include "agent/tracking/external_sorter.h"
#include "agent/tracking/flow_linker.h"
#include "agent/tracking/loss_tally.h"
#include "agent/tracking/shape_table.h"
#include "agent/tracking/time_filter.h"

namespace gputide::agent::chrome {

// A slice, sample or flow point, waiting for its turn. A slice's payload is its own arguments.
struct Record {
  enum class Type : uint8_t { kSlice, kSample, kFlow, kLaunchFlow };

  // As a flow point's duration, these sort it before or after the slices that start with it.
  static constexpr int64_t kBindsToNext = std::numeric_limits<int64_t>::max();
  static constexpr int64_t kBindsToEnclosing = -1;

  ThreadIndex thread;
  RowIndex row;
  // Without the base time.
  int64_t start_ns;
  int64_t dur_ns;
  // In the file.
  uint64_t offset;
  // A slice's correlation, the bits of a sample's value, or a point's flow.
  uint64_t datum;
  ShapeRef shape;
  Type type;
  // A pb::SliceKind. In an undecided row, the kind that the slice has if it is work.
  uint8_t kind;
  FlowPoint::Step step;

  bool operator<(const Record& other) const {
    if (thread != other.thread) return thread < other.thread;
    if (start_ns != other.start_ns) return start_ns < other.start_ns;
    return std::tie(other.dur_ns, offset, type) < std::tie(dur_ns, other.offset, other.type);
  }
};

// A file between being read and being sent: its events are unordered, and what gives them their
// meaning may come last.
struct Trace {
  static constexpr size_t kRecordBytes = 32 << 20;
  // For each of the other things that are sorted.
  static constexpr size_t kLesserBytes = 12 << 20;

  explicit Trace(const std::filesystem::path& scratch)
      : scratch_dir(scratch), shapes(scratch), records(scratch, kRecordBytes) {}

  Status status() const {
    RETURN_IF_ERROR(layout.status());
    RETURN_IF_ERROR(shapes.status());
    return records.status();
  }

  std::filesystem::path scratch_dir;
  Layout layout;
  ShapeTable shapes;
  TimeCensus census;
  LossTally losses;
  ExternalSorter<Record> records;
};

}  // namespace gputide::agent::chrome
