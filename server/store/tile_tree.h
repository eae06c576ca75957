#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/capture_file.h"

// Tiles stand in for scans of many slices.
//
// Time is halved again and again into a binary tree of nodes, aligned to powers of two. A node that
// holds many slices may have a tile that summarises them. A tile that is there is always right,
// since new data deletes those above it in the same transaction. Where one is missing its children
// answer, and at the bottom the blocks do. So tiles decide how fast an answer is, never what it is.
namespace gputide::server {

inline constexpr int kLog2BucketsInNode = 10;
// A node of this level spans all times of one sign.
inline constexpr int kTopLevel = 62 - kLog2BucketsInNode;

struct Node {
  // Its buckets are 2^level ns wide.
  int level = 0;
  int64_t start_ns = 0;

  static Node At(int level, int64_t time_ns) {
    return {level, time_ns >> (level + kLog2BucketsInNode) << (level + kLog2BucketsInNode)};
  }
  Span span() const { return {start_ns, start_ns + (int64_t{1} << (level + kLog2BucketsInNode))}; }
};

enum class TileKind : uint8_t { kSlices = 1, kTotals = 2, kCounter = 3, kBusy = 4, kPeriods = 5 };

// Names one tree. `owner` is a lane, or lane 0 of a busy track.
struct SeriesId {
  TileKind kind;
  LaneId owner;

  int64_t key() const { return (owner.key() << 4) | Raw(kind); }
};

// A tree, and the lanes that it summarises. Valid until the layout changes.
struct Series {
  SeriesId id;
  std::vector<const Lane*> lanes;
  Span extent;
  uint64_t count = 0;

  static Series Of(TileKind kind, const Lane& lane) {
    return {{kind, lane.id}, {&lane}, lane.extent, lane.count};
  }
};

enum class Step : uint8_t { kNext, kDescend, kStop };

struct TileVisitor {
  // No tile above this level is offered.
  int top_level = kTopLevel;
  // Only tiles that lie wholly inside the span are offered.
  bool whole_only = false;
  Direction direction = Direction::kForward;
  std::function<Step(Node node, std::string_view tile)> on_tile;
  // For a stretch with no tile, which holds few slices. False stops the walk.
  std::function<bool(Span span)> on_blocks;
};

// Covers `span` with tiles and stretches of blocks, in time order. False if the visitor stopped it.
bool WalkTiles(CaptureFile& file, const Series& series, Span span, const TileVisitor& visitor);

// Stores the missing tiles that end by `horizon_ns`, children first.
void BuildTiles(CaptureFile& file, const Series& series, int64_t horizon_ns,
                const std::function<std::string(Node node)>& make_tile);

// Bounds the tiles that a tree has stored.
struct TileBounds {
  int top_level = -1;
  int64_t end_ns = -kMaxTimeNs;

  void Include(Node node) {
    top_level = std::max(top_level, node.level);
    end_ns = std::max(end_ns, node.span().end_ns);
  }
};
TileBounds FindTileBounds(CaptureFile& file, SeriesId series);

// Deletes the tiles that touch `span`, and returns how many there were.
int64_t EraseTiles(CaptureFile& file, SeriesId series, TileBounds bounds, Span span);

// Fails the transaction.
void ReportDamagedTile(CaptureFile& file);

}  // namespace gputide::server
