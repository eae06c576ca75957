#include "server/store/label_totals.h"

#include <algorithm>
#include <array>

#include "proto/column_codec.h"

namespace gputide::server {
namespace {

// With more, a tile would be as large as its slices. It is stored empty, and means "look below".
constexpr size_t kMostLabelsInTile = 4096;

std::vector<LabelTotal> DecodeTotals(CaptureFile& file, std::string_view tile) {
  ColumnReader reader(tile);
  const size_t size = std::min<uint64_t>(reader.Varint(), kMostLabelsInTile);
  std::array<std::vector<uint64_t>, 5> columns;
  for (std::vector<uint64_t>& column : columns) {
    column.resize(size);
    reader.Column(column);
  }
  std::vector<LabelTotal> totals(size);
  uint64_t label = 0;
  for (size_t i = 0; i < size; ++i) {
    label += columns[0][i];
    totals[i] = {static_cast<LabelId>(label), columns[1][i], static_cast<int64_t>(columns[2][i]),
                 static_cast<int64_t>(columns[3][i]), static_cast<int64_t>(columns[4][i])};
    if (label >= file.layout().label_limit() || !reader.done()) {
      ReportDamagedTile(file);
      return {};
    }
  }
  return totals;
}

bool ScanStarts(CaptureFile& file, const Lane& lane, Span starts, Detail detail,
                Direction direction, const BlockTable::RunVisitor& visit) {
  return file.blocks().Scan(lane.id, starts, detail, direction, [&](const Run& run) {
    const size_t earlier = run.slices[0].start_ns < starts.start_ns ? 1 : 0;
    return visit({run.block, run.slices.subspan(earlier)});
  });
}

}  // namespace

inline LabelTotal& LabelTotals::TotalOf(LabelId label) {
  uint32_t& slot = slots_[Raw(label)];
  if (slot == 0) [[unlikely]] {
    totals_.push_back({.label = label});
    slot = totals_.size();
  }
  return totals_[slot - 1];
}

bool LabelTotals::AddUpTo(const Lane& lane, Span starts, size_t most_labels) {
  const ShapeLabels labels = file_.layout().LabelsOf(lane.feed);
  const auto add = [this](const LabelTotal& more) {
    LabelTotal& total = TotalOf(more.label);
    total.count += more.count;
    total.sum_ns = AddDurations(total.sum_ns, more.sum_ns);
    total.min_ns = std::min(total.min_ns, more.min_ns);
    total.max_ns = std::max(total.max_ns, more.max_ns);
  };
  const auto on_tile = [&](Node /*node*/, std::string_view tile) {
    if (tile.empty()) return most_labels > kMostLabelsInTile ? Step::kDescend : Step::kStop;
    std::ranges::for_each(DecodeTotals(file_, tile), add);
    return totals_.size() <= most_labels ? Step::kNext : Step::kStop;
  };
  const auto on_blocks = [&](Span part) {
    return ScanStarts(file_, lane, part, Detail::kTimes, Direction::kForward, [&](const Run& run) {
      for (const Slice& slice : run.slices) {
        add({labels.Of(slice), 1, slice.dur_ns, slice.dur_ns, slice.dur_ns});
      }
      return totals_.size() <= most_labels;
    });
  };
  return WalkTiles(file_, Series::Of(TileKind::kTotals, lane), starts,
                   {.whole_only = true, .on_tile = on_tile, .on_blocks = on_blocks});
}

std::string LabelTotals::MakeTile(CaptureFile& file, const Lane& lane, Node node) {
  LabelTotals collected(file);
  if (!collected.AddUpTo(lane, node.span(), kMostLabelsInTile)) return {};
  std::vector<LabelTotal>& totals = collected.totals_;
  std::ranges::sort(totals, {}, &LabelTotal::label);

  ColumnWriter writer;
  writer.Varint(totals.size());
  std::vector<uint64_t> column(totals.size());
  const auto write = [&](auto field) {
    std::ranges::transform(totals, column.begin(), field);
    writer.Column(column, Packing::kBits);
  };
  write([last = uint32_t{0}](const LabelTotal& total) mutable {
    return Raw(total.label) - std::exchange(last, Raw(total.label));
  });
  write(&LabelTotal::count);
  write(&LabelTotal::sum_ns);
  write(&LabelTotal::min_ns);
  write(&LabelTotal::max_ns);
  return std::move(writer).Finish();
}

bool ScanForLabels(CaptureFile& file, const Lane& lane, Span starts, Detail detail,
                   Direction direction, const std::function<bool(LabelId)>& wanted,
                   const BlockTable::RunVisitor& visit) {
  const auto on_tile = [&](Node /*node*/, std::string_view tile) {
    return tile.empty() || std::ranges::any_of(DecodeTotals(file, tile), wanted, &LabelTotal::label)
               ? Step::kDescend
               : Step::kNext;
  };
  const auto on_blocks = [&](Span part) {
    return ScanStarts(file, lane, part, detail, direction, visit);
  };
  return WalkTiles(file, Series::Of(TileKind::kTotals, lane), starts,
                   {.direction = direction, .on_tile = on_tile, .on_blocks = on_blocks});
}

}  // namespace gputide::server
