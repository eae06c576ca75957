#include "client/chart/scale.h"

#include <optional>

#include "client/output/text.h"
#include "client/output/units.h"

namespace gputide::client {
namespace {

constexpr int kMinTickDistance = 10;

// None if the labels would crowd each other.
std::optional<Axis> TryStep(const Scale& scale, int64_t origin_ns, int64_t step_ns) {
  if (scale.Position(scale.range.start_ns + step_ns) < kMinTickDistance) return std::nullopt;
  const int64_t past_ns = (scale.range.start_ns - origin_ns) % step_ns;
  Axis axis;
  for (int64_t time_ns = scale.range.start_ns - past_ns + (past_ns > 0 ? step_ns : 0);
       time_ns < scale.range.end_ns; time_ns += step_ns) {
    const int column = scale.Column(time_ns);
    const std::string label = FormatExact(time_ns - origin_ns);
    if (!axis.labels.empty() && Width(axis.labels) + 2 > column) return std::nullopt;
    if (column + Width(label) <= scale.columns) axis.labels = Pad(axis.labels, column) + label;
    axis.ticks += Repeat("─", column - Width(axis.ticks)) + "┴";
  }
  axis.ticks += Repeat("─", scale.columns - Width(axis.ticks));
  return axis;
}

}  // namespace

Axis DrawAxis(const Scale& scale, int64_t origin_ns) {
  constexpr int64_t kMaxDecade = 100'000'000'000'000'000;
  for (int64_t decade = 1; decade <= kMaxDecade; decade *= 10) {
    for (const int64_t factor : {1, 2, 5}) {
      if (auto axis = TryStep(scale, origin_ns, factor * decade)) return *axis;
    }
  }
  return {.ticks = Repeat("─", scale.columns)};
}

}  // namespace gputide::client
