#include "agent/formats/chrome/arguments.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "agent/formats/json/decimal.h"
#include "agent/formats/json/text.h"

namespace gputide::agent::chrome {
namespace {

constexpr const char* kCategoryKey = "category";

enum class Meaning : uint8_t {
  kRepeats,
  kOwn,
  kCorrelation,
  kDevice,
  kBeginNs,
  kEndNs,
  kPid,
  kCategory
};

// A key that never repeats and is missing here costs space, not correctness: see ShapeTable.
Meaning MeaningOf(std::string_view key) {
  static const auto kMeanings = [] {
    absl::flat_hash_map<absl::string_view, Meaning> meanings = {
        {"correlation", Meaning::kCorrelation},
        {"correlation_id", Meaning::kCorrelation},
        {"device", Meaning::kDevice},
        {"dev-id", Meaning::kDevice},
        {"BeginNs", Meaning::kBeginNs},
        {"EndNs", Meaning::kEndNs},
        {"pid", Meaning::kPid},
        {kCategoryKey, Meaning::kCategory}};
    for (const char* own :
         {// Kineto
          "External id", "external id", "external ts", "Ev Idx", "Sequence number", "Seq",
          "Python id", "Python parent id", "memory bandwidth (GB/s)", "graph node id", "Addr",
          "Bytes", "Total Allocated", "Total Reserved", "wait_on_cuda_event_record_corr_id",
          "wait_on_cuda_event_id", "event_id", "src", "dst", "ptr", "k_work_ptr", "packet_ptr",
          // XLA
          "_p", "_c", "step_num", "group_id", "run_id", "scope_range_id",
          // rocprof
          "DurationNs", "DispatchNs", "CompleteNs", "Index", "args"}) {
      meanings.emplace(own, Meaning::kOwn);
    }
    return meanings;
  }();
  const auto entry = kMeanings.find(absl::string_view(key.data(), key.size()));
  return entry == kMeanings.end() ? Meaning::kRepeats : entry->second;
}

std::optional<int64_t> IntegerOf(const Argument& argument) {
  return json::ParseInteger(json::Unquote(argument.value));
}

}  // namespace

void ObjectWriter::Add(const Argument& argument) {
  char* out = Extend(argument.key.size() + argument.value.size() + 3);
  *out++ = '"';
  out += argument.key.copy(out, argument.key.size());
  *out++ = '"';
  *out++ = ':';
  argument.value.copy(out, argument.value.size());
}

void ObjectWriter::AddAll(const ObjectWriter& other) {
  if (other.size_ == 0) return;
  const std::string_view members = other.text().substr(1, other.size_ - 2);
  members.copy(Extend(members.size()), members.size());
}

char* ObjectWriter::Extend(size_t bytes) {
  const size_t separator = size_ == 0 ? 0 : size_ - 1;
  size_ = separator + bytes + 2;
  if (buffer_.size() < size_) buffer_.resize(2 * size_);
  buffer_[separator] = separator == 0 ? '{' : ',';
  buffer_[size_ - 1] = '}';
  return &buffer_[separator + 1];
}

void SplitArguments::Split(std::span<const Argument> arguments, std::string_view category) {
  repeating.Clear();
  own.Clear();
  correlation = 0;
  device.reset();
  begin_ns.reset();
  end_ns.reset();
  pid = {};
  for (const Argument& argument : arguments) {
    const Meaning meaning = MeaningOf(argument.key);
    if (meaning == Meaning::kCorrelation && correlation == 0) {
      correlation = std::max<int64_t>(IntegerOf(argument).value_or(0), 0);
      if (correlation != 0) continue;
    } else if (meaning == Meaning::kDevice) {
      const int64_t index = IntegerOf(argument).value_or(-1);
      if (std::in_range<uint32_t>(index)) device = index;
    } else if (meaning == Meaning::kBeginNs) {
      begin_ns = IntegerOf(argument);
    } else if (meaning == Meaning::kEndNs) {
      end_ns = IntegerOf(argument);
    } else if (meaning == Meaning::kPid) {
      pid = json::Unquote(argument.value);
    } else if (meaning == Meaning::kCategory) {
      category = {};
    }
    const bool repeats = meaning == Meaning::kRepeats || meaning == Meaning::kDevice ||
                         meaning == Meaning::kPid || meaning == Meaning::kCategory;
    (repeats ? repeating : own).Add(argument);
  }
  if (category.empty()) return;
  if (json::Unquote(quoted_category_) != category) {
    quoted_category_.assign(1, '"').append(category).push_back('"');
  }
  repeating.Add({kCategoryKey, quoted_category_});
}

}  // namespace gputide::agent::chrome
