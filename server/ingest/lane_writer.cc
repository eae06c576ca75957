#include "server/ingest/lane_writer.h"

namespace gputide::server {
namespace {

constexpr size_t kSmallBlockSlices = kMaxBlockSlices / 4;
constexpr int kSmallBlocksBeforeMerging = 16;

// In parts of equal size where it is too large, so that each has room for more late slices.
void InsertInParts(BlockTable& blocks, LaneId lane, const Block& whole) {
  const size_t part_size = whole.size() <= kMaxBlockSlices ? whole.size() : (whole.size() + 1) / 2;
  Block part;
  for (size_t i = 0; i < whole.size(); ++i) {
    if (part.size() == part_size || !part.HasRoomFor(1, whole.ArgsAt(i).size())) {
      blocks.Insert(lane, part);
      part.Clear();
    }
    part.AppendFrom(whole, i);
  }
  blocks.Insert(lane, part);
}

}  // namespace

Block LaneWriter::Place(LaneId lane, const Block& block, const pb::EncodedBlock& encoded,
                        const OnPlaced& on_placed) {
  const auto next = blocks_.FirstEndingAfter(lane, block.extent().start_ns);
  if (!next || !next->extent.Touches(block.extent())) {
    blocks_.Insert(lane, block, encoded.columns(), encoded.args());
    NoteSize(lane, block);
    on_placed(lane, block.slices);
    return {};
  }
  Block rest = Fit(lane, block, on_placed);
  while (!rest.empty() && ++lane.lane < kMaxLanes) rest = Fit(lane, rest, on_placed);
  return rest;
}

Block LaneWriter::Fit(LaneId lane, const Block& block, const OnPlaced& on_placed) {
  Block collided;
  for (size_t i = 0; i < block.size(); ++merge_steps_) {
    const auto stored = blocks_.FirstEndingAfter(lane, block.slices[i].start_ns);
    const Span taken = stored ? stored->extent : Span{kMaxTimeNs, kMaxTimeNs};
    Block before;
    for (; i < block.size() && block.slices[i].extent().end_ns <= taken.start_ns; ++i) {
      before.AppendFrom(block, i);
    }
    if (!before.empty()) {
      blocks_.Insert(lane, before);
      NoteSize(lane, before);
      on_placed(lane, before.slices);
    }
    const size_t begin = i;
    while (i < block.size() && block.slices[i].start_ns < taken.end_ns) ++i;
    if (stored && i > begin) MergeInto(*stored, block, begin, i, collided, on_placed);
  }
  return collided;
}

void LaneWriter::MergeInto(const BlockInfo& stored, const Block& block, size_t begin, size_t end,
                           Block& collided, const OnPlaced& on_placed) {
  const std::shared_ptr<const Block> old = blocks_.Load(stored, Detail::kArgs);
  Block merged;
  std::vector<Slice> gained;
  size_t next_old = 0;
  for (size_t i = begin; i < end; ++i) {
    const Slice& slice = block.slices[i];
    if (!Touching(*old, slice.extent()).empty()) {
      collided.AppendFrom(block, i);
      continue;
    }
    while (next_old < old->size() && old->slices[next_old].start_ns < slice.start_ns) {
      merged.AppendFrom(*old, next_old++);
    }
    merged.AppendFrom(block, i);
    gained.push_back(slice);
  }
  if (gained.empty()) return;
  while (next_old < old->size()) merged.AppendFrom(*old, next_old++);
  blocks_.Erase(stored);
  InsertInParts(blocks_, stored.lane, merged);
  on_placed(stored.lane, gained);
}

void LaneWriter::NoteSize(LaneId lane, const Block& block) {
  if (block.size() >= kSmallBlockSlices) return;
  SmallBlocks& small = small_by_lane_[lane.key()];
  small = {small.count + 1, small.span.Hull(block.extent())};
}

void LaneWriter::Compact(bool all) {
  for (auto entry = small_by_lane_.begin(); entry != small_by_lane_.end();) {
    const auto [key, small] = *entry;
    if (!all && small.count < kSmallBlocksBeforeMerging) {
      ++entry;
      continue;
    }
    CompactLane(LaneId::FromKey(key), small.span);
    small_by_lane_.erase(entry++);
  }
}

void LaneWriter::CompactLane(LaneId lane, Span span) {
  std::vector<BlockInfo> group;
  size_t slices = 0;
  size_t args_bytes = 0;
  const auto merge_group = [&] {
    if (group.size() > 1) {
      Block merged;
      for (const BlockInfo& info : group) {
        const std::shared_ptr<const Block> block = blocks_.Load(info, Detail::kArgs);
        for (size_t i = 0; i < block->size(); ++i) merged.AppendFrom(*block, i);
        blocks_.Erase(info);
      }
      blocks_.Insert(lane, merged);
    }
    group.clear();
    slices = args_bytes = 0;
  };

  // The block before the span is what the last merge left, and may have room.
  auto next = blocks_.LastStartingBefore(lane, span.start_ns);
  if (!next) next = blocks_.FirstEndingAfter(lane, span.start_ns);
  for (; next && next->extent.start_ns < span.end_ns;
       next = blocks_.FirstEndingAfter(lane, next->extent.end_ns)) {
    if (slices + next->count > kMaxBlockSlices ||
        args_bytes + next->args_bytes > kMaxBlockArgsBytes) {
      merge_group();
    }
    group.push_back(*next);
    slices += next->count;
    args_bytes += next->args_bytes;
  }
  merge_group();
}

}  // namespace gputide::server
