#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "server/store/tile_tree.h"

namespace gputide::server {

// Stops at the largest value. Only slices of absurd length on many lanes come near it.
inline int64_t AddDurations(int64_t a_ns, int64_t b_ns) {
  return std::min(a_ns, std::numeric_limits<int64_t>::max() - b_ns) + b_ns;
}

struct LabelTotal {
  LabelId label = LabelId::kNone;
  uint64_t count = 0;
  int64_t sum_ns = 0;
  int64_t min_ns = std::numeric_limits<int64_t>::max();
  int64_t max_ns = 0;
};

// What grouping slices by label would give, at a cost that follows the number of labels.
class LabelTotals {
 public:
  explicit LabelTotals(CaptureFile& file) : file_(file), slots_(file.layout().label_limit()) {
    // Pages that stay untouched cost nothing, and growing would hold two copies.
    totals_.reserve(slots_.size());
  }

  // Adds the lane's slices that start in `starts`.
  void Add(const Lane& lane, Span starts) {
    AddUpTo(lane, starts, std::numeric_limits<size_t>::max());
  }
  std::vector<LabelTotal> Finish() && { return std::move(totals_); }

  static std::string MakeTile(CaptureFile& file, const Lane& lane, Node node);

 private:
  // Gives up, and returns false, once there are more than `most_labels`.
  bool AddUpTo(const Lane& lane, Span starts, size_t most_labels);
  LabelTotal& TotalOf(LabelId label);

  CaptureFile& file_;
  // By label: 1 + its place in `totals_`, or 0.
  std::vector<uint32_t> slots_;
  std::vector<LabelTotal> totals_;
};

// Visits the lane's slices that start in `starts`, as BlockTable::Scan does, but leaps over
// stretches whose tiles show that they have no wanted label.
bool ScanForLabels(CaptureFile& file, const Lane& lane, Span starts, Detail detail,
                   Direction direction, const std::function<bool(LabelId)>& wanted,
                   const BlockTable::RunVisitor& visit);

}  // namespace gputide::server
