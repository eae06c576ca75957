#pragma once

#include <cstdint>
#include <type_traits>

namespace gputide {

namespace v1 {}
namespace pb = v1;

// Ids count from 1.
enum class GpuId : uint32_t { kNone = 0 };
enum class ProcessId : uint32_t { kNone = 0 };
enum class TrackId : uint32_t { kNone = 0 };
enum class ShapeId : uint32_t { kNone = 0 };

template <typename Id>
constexpr std::underlying_type_t<Id> Raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace gputide
