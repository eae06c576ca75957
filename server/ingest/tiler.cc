#include "server/ingest/tiler.h"

#include "server/store/busy.h"
#include "server/store/counter_buckets.h"
#include "server/store/label_totals.h"
#include "server/store/slice_buckets.h"

namespace gputide::server {
namespace {

// Bounds what a live query decodes for want of tiles.
constexpr uint64_t kSlicesBetweenBuilds = 24 << 10;
// A query decodes about this many in place of a tile that late data has deleted.
constexpr uint64_t kSlicesBehindTile = 4 << 10;

std::vector<TileKind> LaneTileKinds(const pb::Track& track) {
  if (track.type() == pb::Track::COUNTER) return {TileKind::kCounter};
  return {TileKind::kSlices, TileKind::kTotals};
}

bool IsBusy(TileKind kind) { return kind == TileKind::kBusy || kind == TileKind::kPeriods; }

std::string MakeTile(CaptureFile& file, const Series& series, Node node) {
  const Lane& lane = *series.lanes[0];
  switch (series.id.kind) {
    case TileKind::kSlices:
      return EncodeTile(node, SliceBuckets(file, lane, node.level, node.span()));
    case TileKind::kCounter:
      return EncodeTile(node, CounterBuckets(file, lane, node.level, node.span()));
    case TileKind::kTotals:
      return LabelTotals::MakeTile(file, lane, node);
    default:
      return EncodeTile(node, BusyBuckets(file, series, node.level, node.span()));
  }
}

}  // namespace

Tiler::Tree& Tiler::TreeOf(SeriesId id) {
  const auto [entry, is_new] = trees_.try_emplace(id.key());
  if (is_new) entry->second = {.id = id, .bounds = FindTileBounds(file_, id)};
  return entry->second;
}

void Tiler::Invalidate(LaneId lane, KindSet kinds, Span extent, size_t count) {
  const Layout& layout = file_.layout();
  const pb::Track& track = layout.track(lane.track).info;
  for (const TileKind kind : LaneTileKinds(track)) Invalidate({kind, lane}, extent, count);
  if (track.gpu_id() == 0) return;

  const auto invalidate_busy = [&](ProcessId process) {
    const LaneId busy{layout.BusyTrack(GpuId{track.gpu_id()}, process)};
    if ((kinds & kWorkKinds) != 0) Invalidate({TileKind::kBusy, busy}, extent, count);
    if ((kinds & KindBit(pb::WORK_PERIOD)) != 0)
      Invalidate({TileKind::kPeriods, busy}, extent, count);
  };
  invalidate_busy(ProcessId::kNone);
  if (track.process_id() != 0) invalidate_busy(ProcessId{track.process_id()});
}

void Tiler::Invalidate(SeriesId id, Span extent, size_t count) {
  Tree& tree = TreeOf(id);
  tree.new_slices += count + EraseTiles(file_, id, tree.bounds, extent) * kSlicesBehindTile;
  // Waiting in proportion to the last cost keeps the total linear, however late data comes.
  if (tree.new_slices >= std::max(kSlicesBetweenBuilds, tree.slices_decoded / 2))
    due_.insert(id.key());
}

void Tiler::BuildDue() {
  for (const int64_t key : due_) Build(trees_.at(key).id, /*to_the_end=*/false);
  due_.clear();
}

void Tiler::BuildAll() {
  const Layout& layout = file_.layout();
  for (const Track& track : layout.tracks()) {
    if (track.info.type() == pb::Track::BUSY) {
      const TrackId busy{track.info.id()};
      Build({BusySeries(layout, busy).id.kind, {busy}}, /*to_the_end=*/true);
    }
    for (const Lane& lane : track.lanes) {
      for (const TileKind kind : LaneTileKinds(track.info))
        Build({kind, lane.id}, /*to_the_end=*/true);
    }
  }
  due_.clear();
}

void Tiler::Build(SeriesId id, bool to_the_end) {
  if (!file_.db().ok()) return;
  const Layout& layout = file_.layout();
  const Series series = IsBusy(id.kind) ? BusySeries(layout, id.owner.track)
                                        : Series::Of(id.kind, layout.lane(id.owner));
  Tree& tree = TreeOf(id);
  tree.new_slices = 0;
  const bool served_by_another_tree = series.id.key() != id.key();
  if (served_by_another_tree) return;

  int64_t horizon_ns = kMaxTimeNs;
  for (const Lane* lane : series.lanes) {
    const bool growing = lane->revision > tree.revision;
    if (growing && !to_the_end) horizon_ns = std::min(horizon_ns, lane->extent.end_ns);
  }
  const uint64_t decoded_before = file_.blocks().slices_decoded();
  BuildTiles(file_, series, horizon_ns, [&](Node node) {
    tree.bounds.Include(node);
    return MakeTile(file_, series, node);
  });
  tree.slices_decoded = file_.blocks().slices_decoded() - decoded_before;
  tree.revision = layout.revision();
}

}  // namespace gputide::server
