#include "agent/formats/chrome/range_matcher.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace gputide::agent::chrome {
namespace {

// Begins that never end would else pile up.
constexpr size_t kMaxOpenRanges = kMaxLanes;
constexpr size_t kMaxOpenBytes = 16 << 20;

// A payload is a run of parts: name, category, and each argument's key and value.
void AppendPart(std::string_view part, std::string& payload) {
  payload.append(ViewOf(static_cast<uint32_t>(part.size()))).append(part);
}

std::string_view TakePart(std::string_view& payload) {
  uint32_t size = 0;
  payload.copy(BytesOf(size).data(), sizeof size);
  const std::string_view part = payload.substr(sizeof size, size);
  payload.remove_prefix(sizeof size + size);
  return part;
}

std::string_view NameIn(std::string_view payload) { return TakePart(payload); }

// Adds its arguments to `arguments`.
SliceEvent Unpack(std::string_view payload, std::vector<Argument>& arguments) {
  SliceEvent event{.name = TakePart(payload), .category = TakePart(payload)};
  while (!payload.empty()) arguments.push_back({TakePart(payload), TakePart(payload)});
  return event;
}

// Of equal keys the last wins, so an end's argument replaces its begin's.
void DropRepeatedKeys(std::vector<Argument>& arguments) {
  absl::flat_hash_set<std::string_view> keys;
  std::ranges::reverse(arguments);
  std::erase_if(arguments, [&](const Argument& each) { return !keys.insert(each.key).second; });
  std::ranges::reverse(arguments);
}

}  // namespace

void RangeMatcher::Add(uint64_t key, Side side, const SliceEvent& event) {
  payload_.clear();
  AppendPart(event.name, payload_);
  AppendPart(event.category, payload_);
  for (const Argument& argument : event.arguments) {
    AppendPart(argument.key, payload_);
    AppendPart(argument.value, payload_);
  }
  edges_.Add({key, event.start_ns, event.offset, event.thread, side}, payload_);
}

Status RangeMatcher::Match(const TimeFilter& times, SliceRecorder& recorder) {
  RETURN_IF_ERROR(edges_.Drain([&](const Edge& edge, std::string_view payload) {
    while (!open_.empty() && open_.front().edge.key != edge.key) AbandonOldest(times);
    if (!times.Accept(edge.time_ns, 0, false)) {
      Lose(pb::BAD_TIMESTAMP, edge, "the time is far from those of the other events", times);
    } else if (edge.side == Side::kBegin) {
      Begin(edge, payload, times);
    } else {
      return End(edge, payload, times, recorder);
    }
    return Ok();
  }));
  while (!open_.empty()) AbandonOldest(times);
  return trace_.status();
}

void RangeMatcher::Begin(const Edge& edge, std::string_view payload, const TimeFilter& times) {
  open_.push_back({edge, std::string(payload)});
  open_bytes_ += payload.size();
  while (open_.size() > kMaxOpenRanges || open_bytes_ > kMaxOpenBytes) AbandonOldest(times);
}

Status RangeMatcher::End(const Edge& edge, std::string_view payload, const TimeFilter& times,
                         SliceRecorder& recorder) {
  const auto found = FindBegin(edge, NameIn(payload));
  if (found == open_.end()) {
    Lose(pb::UNMATCHED_END, edge, "a range ends that did not begin", times);
    return Ok();
  }
  const Open begin = std::move(*found);
  open_.erase(found);
  open_bytes_ -= begin.payload.size();

  arguments_.clear();
  SliceEvent slice = Unpack(begin.payload, arguments_);
  const size_t of_begin = arguments_.size();
  Unpack(payload, arguments_);
  if (of_begin != 0 && arguments_.size() != of_begin) DropRepeatedKeys(arguments_);
  slice.arguments = arguments_;
  slice.thread = begin.edge.thread;
  slice.start_ns = begin.edge.time_ns;
  slice.dur_ns = edge.time_ns - begin.edge.time_ns;
  slice.offset = begin.edge.offset;
  Status status = recorder.Add(slice);
  return status.ok() ? status : Annotate(status, fmt::format("byte {}", slice.offset));
}

// On a thread an end closes the newest range. Async ranges of one id may also cross, and processes
// may use the same ids.
std::deque<RangeMatcher::Open>::iterator RangeMatcher::FindBegin(const Edge& end,
                                                                 std::string_view name) {
  if (open_.empty()) return open_.end();
  if (trace_.layout[end.thread].type == Thread::Type::kThread) return open_.end() - 1;
  auto in_other_process = open_.end();
  for (auto open = open_.end(); open != open_.begin();) {
    --open;
    if (!name.empty() && NameIn(open->payload) != name) continue;
    if (open->edge.thread == end.thread) return open;
    if (in_other_process == open_.end()) in_other_process = open;
  }
  return in_other_process;
}

void RangeMatcher::AbandonOldest(const TimeFilter& times) {
  Lose(pb::UNMATCHED_BEGIN, open_.front().edge, "a range begins and does not end", times);
  open_bytes_ -= open_.front().payload.size();
  open_.pop_front();
}

void RangeMatcher::Lose(pb::LossReason reason, const Edge& edge, std::string_view cause,
                        const TimeFilter& times) {
  const std::optional<int64_t> time_ns = times.Accept(edge.time_ns, 0, false);
  trace_.losses.Add(
      reason, edge.offset, [&] { return fmt::format("byte {}: {}", edge.offset, cause); },
      time_ns ? Span{*time_ns, *time_ns + 1} : Span{});
}

}  // namespace gputide::agent::chrome
