#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proto/ids.h"
#include "proto/status.h"
#include "proto/time_span.h"

namespace gputide {

// A counter's sample is a slice too: one with a value, and with no duration or shape.
struct Slice {
  int64_t start_ns = 0;
  int64_t dur_ns = 0;
  // Positive, or 0 for none.
  int64_t correlation = 0;
  // A sample's value, or a work period's active nanoseconds. Finite.
  double value = 0;
  ShapeId shape = ShapeId::kNone;
  bool inferred = false;

  int64_t end_ns() const { return start_ns + dur_ns; }
  // What it takes up on its lane: at least 1 ns, so that a start names one slice.
  Span extent() const { return {start_ns, start_ns + std::max<int64_t>(dur_ns, 1)}; }

  bool operator==(const Slice&) const = default;
};

// Slices with their own arguments, each a JSON object or empty. As a block of a lane they ascend
// and do not overlap.
struct Block {
  std::vector<Slice> slices;
  // Where each slice's part of `args` ends. Empty while no slice has any.
  std::vector<uint32_t> args_ends;
  std::string args;

  size_t size() const { return slices.size(); }
  bool empty() const { return slices.empty(); }
  Span extent() const { return {slices.front().start_ns, slices.back().extent().end_ns}; }

  bool HasRoomFor(size_t more_slices, size_t more_args_bytes) const {
    return size() + more_slices <= kMaxBlockSlices &&
           args.size() + more_args_bytes <= kMaxBlockArgsBytes;
  }

  std::string_view ArgsAt(size_t i) const {
    if (args_ends.empty()) return {};
    const size_t begin = i == 0 ? 0 : args_ends[i - 1];
    return std::string_view(args).substr(begin, args_ends[i] - begin);
  }

  void Append(const Slice& slice, std::string_view own_args) {
    if (!own_args.empty() || !args_ends.empty()) AppendArgs(own_args);
    slices.push_back(slice);
  }

  void AppendFrom(const Block& other, size_t i) { Append(other.slices[i], other.ArgsAt(i)); }

  void Clear() {
    slices.clear();
    args_ends.clear();
    args.clear();
  }

 private:
  void AppendArgs(std::string_view own_args);
};

inline constexpr uint32_t kBlockFormat = 1;

// The block must be that of a lane, not empty, and within the limits.
std::string EncodeColumns(const Block& block);
// Empty if no slice has arguments.
std::string EncodeArgs(const Block& block);

// How much of a block to decode. Each includes the one before.
enum class Detail : uint8_t { kTimes, kCorrelations, kArgs };

// Safe on any bytes. With every detail, success means a valid block of a lane, apart from what its
// shape ids and arguments say. `args` is read only for Detail::kArgs.
Status DecodeBlock(std::string_view columns, std::string_view args, Detail detail, Block& block);

}  // namespace gputide
