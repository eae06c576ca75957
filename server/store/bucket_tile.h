#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "proto/column_codec.h"
#include "server/store/tile_tree.h"

// What tiles of buckets share. A bucket covers [index << level, (index + 1) << level), and lists
// hold only those that are not empty, in time order. A bucket type has:
//
//   int64_t index;
//   void Merge(const Bucket& later);
//   static constexpr std::array<Packing, N> kColumns;
//   std::array<uint64_t, N> Pack(int level) const;
//   static Bucket Unpack(int64_t index, int level, const std::array<uint64_t, N>& fields);
namespace gputide::server {

inline Span BucketSpan(int64_t index, int level) { return {index << level, (index + 1) << level}; }

template <typename Bucket>
void Fold(const Bucket& bucket, std::vector<Bucket>& buckets) {
  if (!buckets.empty() && buckets.back().index == bucket.index) {
    buckets.back().Merge(bucket);
  } else {
    buckets.emplace_back() = bucket;
  }
}

// Calls visit(index, part) for each bucket's part of `span`.
template <typename Visit>
void SplitIntoBuckets(Span span, int level, Visit visit) {
  while (!span.empty()) {
    const int64_t index = span.start_ns >> level;
    const Span part = span.Intersect(BucketSpan(index, level));
    visit(index, part);
    span.start_ns = part.end_ns;
  }
}

template <typename Bucket>
std::string EncodeTile(Node node, const std::vector<Bucket>& buckets) {
  const size_t size = buckets.size();
  std::vector<uint64_t> table(size * (Bucket::kColumns.size() + 1));
  const auto column = [&](size_t c) { return std::span(table).subspan(c * size, size); };
  int64_t next_index = node.start_ns >> node.level;
  for (size_t i = 0; i < size; ++i) {
    column(0)[i] = buckets[i].index - std::exchange(next_index, buckets[i].index + 1);
    const auto fields = buckets[i].Pack(node.level);
    for (size_t c = 0; c < fields.size(); ++c) column(c + 1)[i] = fields[c];
  }
  ColumnWriter writer;
  writer.Varint(size);
  writer.Column(column(0), Packing::kBits);
  for (size_t c = 0; c < Bucket::kColumns.size(); ++c)
    writer.Column(column(c + 1), Bucket::kColumns[c]);
  return std::move(writer).Finish();
}

// Folds the tile's buckets that start in `span` into those of `level`, which is no finer.
template <typename Bucket>
[[gnu::flatten]] bool DecodeTile(Node node, std::string_view tile, Span span, int level,
                                 std::vector<Bucket>& buckets) {
  constexpr size_t kFields = Bucket::kColumns.size();
  constexpr size_t kMostBuckets = size_t{1} << kLog2BucketsInNode;
  ColumnReader reader(tile);
  const uint64_t size = reader.Varint();
  if (size > kMostBuckets) return false;
  // Padded, so that the columns do not compete for the same cache sets.
  thread_local std::vector<std::array<uint64_t, kMostBuckets + 8>> table(kFields + 1);
  for (auto& column : table) reader.Column(std::span(column).first(size));
  if (!reader.done()) return false;

  const auto* columns = table.data();
  int64_t index = (node.start_ns >> node.level) - 1;
  for (size_t i = 0; i < size; ++i) {
    index += static_cast<int64_t>(columns[0][i] % kMostBuckets) + 1;
    if (!span.Contains(index << node.level)) continue;
    std::array<uint64_t, kFields> fields;
#pragma GCC unroll 8
    for (size_t c = 0; c < kFields; ++c) fields[c] = columns[c + 1][i];
    Bucket bucket = Bucket::Unpack(index, node.level, fields);
    bucket.index >>= level - node.level;
    Fold(bucket, buckets);
  }
  return true;
}

// The buckets of `span`, which is aligned to `level`. from_blocks(part, buckets) folds in a part.
template <typename Bucket, typename FromBlocks>
std::vector<Bucket> CollectBuckets(CaptureFile& file, const Series& series, int level, Span span,
                                   FromBlocks from_blocks) {
  std::vector<Bucket> buckets;
  buckets.reserve(std::min<uint64_t>((span.Intersect(series.extent).length_ns() >> level) + 2,
                                     series.count + 2));
  WalkTiles(file, series, span,
            {.top_level = level,
             .on_tile =
                 [&](Node node, std::string_view tile) {
                   if (!DecodeTile(node, tile, span, level, buckets)) ReportDamagedTile(file);
                   return Step::kNext;
                 },
             .on_blocks =
                 [&](Span part) {
                   from_blocks(part, buckets);
                   return true;
                 }});
  return buckets;
}

}  // namespace gputide::server
