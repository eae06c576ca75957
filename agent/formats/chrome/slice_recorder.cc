#include "agent/formats/chrome/slice_recorder.h"

#include <absl/container/flat_hash_map.h>

#include <cstdlib>

namespace gputide::agent::chrome {
namespace {

struct Class {
  Role role;
  pb::SliceKind kind;
};

pb::SliceKind KindOfWorkNamed(std::string_view name) {
  if (name.starts_with("Memcpy") || name == "dma_request") return pb::MEMCPY;
  if (name.starts_with("Memset") || name == "FillBuffer") return pb::MEMSET;
  return pb::KERNEL;
}

Class ClassOfSpan(std::string_view category, std::string_view name) {
  // Kineto's categories. Those with capitals are of 2021.
  static const absl::flat_hash_map<absl::string_view, Class> kClasses = {
      {"kernel", {Role::kGpuWork, pb::KERNEL}},
      {"Kernel", {Role::kGpuWork, pb::KERNEL}},
      {"gpu_memcpy", {Role::kGpuWork, pb::MEMCPY}},
      {"Memcpy", {Role::kGpuWork, pb::MEMCPY}},
      {"gpu_memset", {Role::kGpuWork, pb::MEMSET}},
      {"Memset", {Role::kGpuWork, pb::MEMSET}},
      {"gpu_user_annotation", {Role::kGpuAnnotation, pb::MARKER}},
      {"cuda_sync", {Role::kGpuSync, pb::MARKER}},
      {"Runtime", {Role::kHost, pb::API}},
      {"user_annotation", {Role::kHost, pb::MARKER}},
      {"Trace", {Role::kHost, pb::MARKER}},
      {"cpu_op", {Role::kHost, pb::CPU}},
      {"Operator", {Role::kHost, pb::CPU}},
      {"python_function", {Role::kHost, pb::CPU}},
      {"overhead", {Role::kHost, pb::CPU}},
  };
  const auto known = kClasses.find(absl::string_view(category.data(), category.size()));
  if (known != kClasses.end()) return known->second;
  if (category.ends_with("_runtime") || category.ends_with("_driver")) {
    return {Role::kHost, pb::API};
  }
  return {category == "mtia_ccp_events" ? Role::kGpuWork : Role::kUndecided, KindOfWorkNamed(name)};
}

Class ClassOf(const SliceEvent& slice, Thread::Type thread_type) {
  if (thread_type == Thread::Type::kAsync) {
    return {Role::kHost, slice.is_instant ? pb::MARKER : pb::CPU};
  }
  const Class of_span = ClassOfSpan(slice.category, slice.name);
  if (!slice.is_instant) return of_span;
  if (of_span.role == Role::kGpuWork) return {Role::kGpuAnnotation, pb::MARKER};
  return {of_span.role == Role::kUndecided ? Role::kInstant : of_span.role, pb::MARKER};
}

// rocprof cuts ts and dur to whole microseconds. Its ts may also count from another zero.
void UseExactTimes(int64_t begin_ns, int64_t end_ns, Record& record) {
  constexpr int64_t kSlackNs = 1000;
  if (!IsValidTime(begin_ns) || !IsValidTime(end_ns) || end_ns < begin_ns) return;
  if (std::abs(end_ns - begin_ns - record.dur_ns) > kSlackNs) return;
  record.dur_ns = end_ns - begin_ns;
  if (record.start_ns != 0 && std::abs(begin_ns - record.start_ns) <= kSlackNs) {
    record.start_ns = begin_ns;
  }
}

}  // namespace

Status SliceRecorder::Add(const SliceEvent& slice) {
  if (slice.name.size() > kMaxNameBytes) {
    return Invalid("a name is over the limit of {} bytes", kMaxNameBytes);
  }
  arguments_.Split(slice.arguments, slice.category);
  if (arguments_.repeating.text().size() + arguments_.own.text().size() > kMaxArgsBytes) {
    return Invalid("an event's arguments are over the limit of {} bytes", kMaxArgsBytes);
  }

  const auto [role, kind] = ClassOf(slice, trace_.layout[slice.thread].type);
  Record record{.thread = slice.thread,
                .start_ns = slice.start_ns,
                .dur_ns = slice.dur_ns,
                .offset = slice.offset,
                .datum = static_cast<uint64_t>(arguments_.correlation),
                .type = Record::Type::kSlice,
                .kind = static_cast<uint8_t>(kind)};
  Row row{.thread = slice.thread, .role = role, .has_correlations = arguments_.correlation != 0};
  saw_correlation_ |= row.has_correlations;
  if (role != Role::kHost) row.device = arguments_.device;
  if (arguments_.begin_ns && arguments_.end_ns) {
    UseExactTimes(*arguments_.begin_ns, *arguments_.end_ns, record);
    if (!arguments_.pid.empty()) row.owner = trace_.layout.Identify(arguments_.pid);
  }
  record.row = trace_.layout.Add(row);

  const std::string_view name = slice.name.empty() ? "(unnamed)" : slice.name;
  const std::optional<ShapeRef> shape = trace_.shapes.Intern(name, arguments_.repeating.text());
  if (!shape) arguments_.own.AddAll(arguments_.repeating);
  record.shape = shape ? *shape : trace_.shapes.Intern(name);
  trace_.records.Add(record, arguments_.own.text());
  return Ok();
}

}  // namespace gputide::agent::chrome
