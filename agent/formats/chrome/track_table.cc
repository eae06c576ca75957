#include "agent/formats/chrome/track_table.h"

namespace gputide::agent::chrome {

TrackTable::TrackTable(const Layout& layout, const Header& header, const Launchers& launchers,
                       Encoder& encoder)
    : layout_(layout), header_(header), launchers_(launchers), encoder_(encoder) {
  std::map<uint32_t, pb::Gpu> used;
  for (const Row& row : layout.rows()) {
    const Placement& placement = rows_.emplace_back(Place(layout, row)).placement;
    if (!placement.gpu || used.contains(*placement.gpu)) continue;
    pb::Gpu& gpu = used[*placement.gpu];
    const auto described = header.gpus.find(*placement.gpu);
    if (described != header.gpus.end()) gpu = described->second;
    gpu.set_index(*placement.gpu);
    // Kineto has no properties for these.
    if (gpu.name().empty() && layout.LabelsOf(layout[row.thread].pid).labels.starts_with("MTIA")) {
      gpu.set_name("MTIA");
    }
  }
  for (const auto& [index, gpu] : used) gpus_[index] = encoder.AddGpu(gpu);
}

TrackId TrackTable::DefineTrack(RowIndex row) {
  const Placement& placement = PlacementOf(row);
  const ThreadIndex thread = layout_[row].thread;
  Ident pid = placement.process != Ident::kNone ? placement.process : launchers_.Of(thread);
  if (pid == Ident::kNone && !placement.gpu) pid = layout_[thread].pid;
  const GpuId gpu = placement.gpu ? gpus_.at(*placement.gpu) : GpuId::kNone;
  const ProcessId process = pid == Ident::kNone ? ProcessId::kNone : DefineProcess(pid);

  TrackId& id = tracks_[{thread, gpu, process, placement.sort_key}];
  if (id != TrackId::kNone) return id;
  pb::Track track;
  track.set_gpu_id(Raw(gpu));
  track.set_process_id(Raw(process));
  track.set_type(layout_[thread].type == Thread::Type::kCounter ? pb::Track::COUNTER
                                                                : pb::Track::SLICES);
  track.set_name(placement.track_name);
  track.set_sort_key(placement.sort_key);
  id = encoder_.AddTrack(std::move(track));
  return id;
}

ProcessId TrackTable::DefineProcess(Ident pid) {
  const bool is_profiler = header_.is_kineto && IsKinetoBookkeeping(layout_, pid);
  ProcessId& id = processes_[is_profiler ? Ident::kNone : pid];
  if (id != ProcessId::kNone) return id;

  pb::Process process;
  const std::string& name = layout_.LabelsOf(pid).name;
  const std::optional<int64_t> number = Layout::NumberOf(pid);
  // XLA numbers its planes, such as "/host:CPU", and has no real pids.
  const bool is_plane = name.find("/host:") != std::string::npos;
  if (number && *number >= 0 && !is_plane) process.set_pid(*number);
  if (is_profiler) {
    process.set_name("PyTorch Profiler");
  } else if (!name.empty()) {
    process.set_name(name);
  } else if (number) {
    process.set_name(fmt::format("process {}", *number));
  } else {
    process.set_name(layout_.TextOf(pid).empty() ? "trace" : layout_.TextOf(pid));
  }
  id = encoder_.AddProcess(std::move(process));
  return id;
}

}  // namespace gputide::agent::chrome
