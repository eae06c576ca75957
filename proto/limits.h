#pragma once

#include <cstddef>
#include <cstdint>

// The limits that agent and server share. docs/limits.md lists them for users.
namespace gputide {

// Times lie strictly within this distance of zero (146 years), so their differences fit too.
inline constexpr int64_t kMaxTimeNs = int64_t{1} << 62;
inline constexpr int64_t kMaxDurationNs = int64_t{366} * 24 * 3600 * 1'000'000'000;

inline constexpr size_t kMaxNameBytes = 256 << 10;
// Of a shape, and again of one slice.
inline constexpr size_t kMaxArgsBytes = 1 << 20;
inline constexpr size_t kMaxCaptureNameBytes = 200;
// Of a host, GPU, process, track or loss as a whole.
inline constexpr size_t kMaxDefinitionBytes = 16 << 10;

inline constexpr uint32_t kMaxLanes = 10'000;
inline constexpr uint32_t kMaxLanesInCapture = 1'000'000;
// In a capture. GPUs and processes have this limit too.
inline constexpr uint32_t kMaxTracks = 200'000;
inline constexpr uint32_t kMaxShapes = 4'000'000;

inline constexpr size_t kMaxBlockSlices = 8192;
inline constexpr size_t kMaxBlockArgsBytes = 2 * kMaxArgsBytes;
inline constexpr size_t kMaxBatchBytes = 16 << 20;
inline constexpr size_t kMaxBatchSlices = 4 << 20;
// Once decompressed.
inline constexpr size_t kMaxBatchArgsBytes = 256 << 20;
// Protobuf fields, at every depth.
inline constexpr size_t kMaxBatchFields = 600'000;
// Look-ups and rewrites of stored blocks, to fit in slices that came late or collide.
inline constexpr size_t kMaxBatchMergeSteps = 100'000;

inline constexpr uint32_t kMaxTimelineWidth = 16'384;
// Rows in one page of slices or totals.
inline constexpr uint32_t kMaxPageRows = 100'000;

}  // namespace gputide
