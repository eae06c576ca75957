#include "agent/formats/chrome/placement.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

namespace gputide::agent::chrome {
namespace {

using Kinds = Placement::Kinds;

// Each thread's work comes first, then its other tracks.
enum class Order : uint8_t { kMain, kCopies, kAnnotations, kSync, kCount };

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::optional<uint32_t> NumberAfter(std::string_view text, std::string_view prefix) {
  const size_t at = text.find(prefix);
  if (at == std::string_view::npos) return std::nullopt;
  uint32_t number = 0;
  const auto result =
      std::from_chars(text.data() + at + prefix.size(), text.data() + text.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

std::optional<uint32_t> XlaGpuOf(const Labels& process) {
  return NumberAfter(process.name, "/device:GPU:");
}

// The GPU that a process stands for, by XLA's name for it or Kineto's label.
std::optional<uint32_t> GpuOf(const Labels& process) {
  for (const char* prefix : {"GPU ", "MTIA ", "XPU "}) {
    if (process.labels.starts_with(prefix)) return NumberAfter(process.labels, prefix);
  }
  return XlaGpuOf(process);
}

class Placer {
 public:
  Placer(const Layout& layout, const Row& row)
      : layout_(layout),
        row_(row),
        thread_(layout[row.thread]),
        process_(layout.LabelsOf(thread_.pid)),
        labels_(layout.LabelsOf(thread_.pid, thread_.tid)) {}

  Placement Place() const {
    if (thread_.type != Thread::Type::kThread) return OnNamedTrack();
    switch (row_.role) {
      case Role::kGpuWork:
        return OnGpu(Order::kMain, "");
      case Role::kGpuAnnotation:
        return OnGpu(Order::kAnnotations, " annotations");
      case Role::kGpuSync:
        return OnGpu(Order::kSync, " sync");
      case Role::kHost:
        return OnHost(Kinds::kAsRecorded);
      default:
        break;
    }
    const bool is_instant = row_.role == Role::kInstant;
    if (!GpuOf(process_)) {
      if (row_.owner != Ident::kNone && !is_instant) return InRocprofSection();
      return OnHost(is_instant ? Kinds::kMarkers : Kinds::kCpu);
    }
    // XLA's other lines, such as "XLA Ops", repeat the work of its streams.
    const bool is_xla = XlaGpuOf(process_).has_value();
    const bool is_stream = !is_xla || labels_.name.starts_with("Stream #");
    if (is_xla && is_stream && !is_instant) return OnGpu(Order::kMain, "");
    return OnGpu(Order::kAnnotations, is_stream ? " annotations" : "", Kinds::kMarkers);
  }

 private:
  Placement OnHost(Kinds kinds) const {
    Placement placement{.process = GpuOf(process_) ? Ident::kNone : thread_.pid,
                        .kinds = kinds,
                        .track_name = ThreadName("thread"),
                        .sort_key = SortKey(Order::kMain)};
    if (labels_.name.empty() && Layout::NumberOf(thread_.pid) == -1) {
      placement.track_name = "overhead";
    }
    return placement;
  }

  Placement OnGpu(Order order, std::string_view suffix, Kinds kinds = Kinds::kAsRecorded) const {
    const int64_t pid = Layout::NumberOf(thread_.pid).value_or(0);
    const uint32_t by_pid = GpuOf(process_).value_or(std::in_range<uint32_t>(pid) ? pid : 0);
    return {.gpu = XlaGpuOf(process_) ? by_pid : row_.device.value_or(by_pid),
            .process = row_.owner,
            .kinds = kinds,
            .track_name = ThreadName("stream").append(suffix),
            .sort_key = SortKey(order)};
  }

  Placement OnNamedTrack() const {
    const std::string name = layout_.TextOf(thread_.tid);
    const bool is_async = thread_.type == Thread::Type::kAsync;
    const std::optional<uint32_t> gpu = GpuOf(process_);
    return {.gpu = gpu,
            .process = gpu ? Ident::kNone : thread_.pid,
            .track_name = !is_async      ? name
                          : name.empty() ? "async"
                                         : name + " (async)",
            .sort_key = std::numeric_limits<int64_t>::max() - (is_async ? 1 : 0)};
  }

  // rocprof's pids are sections of its report, and their names tell which.
  Placement InRocprofSection() const {
    const std::string& section = process_.name;
    if (Contains(section, "COPY")) {
      return OnRocprofGpu(std::nullopt, Order::kCopies, " copies", Kinds::kCopies);
    }
    if (const auto gpu = NumberAfter(section, "GPU Barriers")) {
      return OnRocprofGpu(gpu, Order::kSync, " barriers", Kinds::kMarkers);
    }
    if (const auto gpu = NumberAfter(section, "GPU")) {
      return OnRocprofGpu(gpu, Order::kMain, "", Kinds::kAsRecorded);
    }
    Placement placement = OnHost(Contains(section, " API")      ? Kinds::kApi
                                 : Contains(section, "Markers") ? Kinds::kMarkers
                                                                : Kinds::kCpu);
    placement.process = row_.owner;
    if (!section.empty()) placement.track_name += fmt::format(" ({})", section);
    return placement;
  }

  Placement OnRocprofGpu(std::optional<uint32_t> gpu, Order order, std::string_view suffix,
                         Kinds kinds) const {
    Placement placement = OnGpu(order, suffix, kinds);
    placement.gpu = gpu.value_or(row_.device.value_or(0));
    return placement;
  }

  std::string ThreadName(std::string_view noun) const {
    if (!labels_.name.empty()) return labels_.name;
    const std::string tid = layout_.TextOf(thread_.tid);
    if (Layout::NumberOf(thread_.tid)) return fmt::format("{} {}", noun, tid);
    return tid.empty() ? "events" : tid;
  }

  int64_t SortKey(Order order) const {
    constexpr int64_t kLimit = int64_t{1} << 56;
    const int64_t index = labels_.sort_index.value_or(Layout::NumberOf(thread_.tid).value_or(0));
    return std::clamp(index, -kLimit, kLimit) * Raw(Order::kCount) + Raw(order);
  }

  const Layout& layout_;
  const Row& row_;
  const Thread& thread_;
  const Labels& process_;
  const Labels& labels_;
};

}  // namespace

pb::SliceKind Placement::KindOf(pb::SliceKind recorded, bool has_correlation) const {
  switch (kinds) {
    case Kinds::kCopies:
      return recorded == pb::MEMSET ? pb::MEMSET : pb::MEMCPY;
    case Kinds::kApi:
      return pb::API;
    case Kinds::kMarkers:
      return pb::MARKER;
    case Kinds::kCpu:
      // XLA's launches have nothing else to tell them by.
      return has_correlation ? pb::API : pb::CPU;
    default:
      return recorded;
  }
}

bool IsKinetoBookkeeping(const Layout& layout, Ident pid) {
  const std::string text = layout.TextOf(pid);
  return text.empty() || text == "Spans" || text == "Traces" || text == "-1";
}

Placement Place(const Layout& layout, const Row& row) { return Placer(layout, row).Place(); }

}  // namespace gputide::agent::chrome
