#include "agent/formats/chrome/layout.h"

#include <algorithm>

#include "agent/formats/json/decimal.h"
#include "proto/limits.h"

namespace gputide::agent::chrome {
namespace {

// Names take the lowest values.
constexpr int64_t kFirstName = Raw(Ident::kNone) + 1;
constexpr int64_t kFirstNumber = kFirstName + (int64_t{1} << 32);
constexpr size_t kMaxTextBytes = 16 << 20;

}  // namespace

Ident Layout::Identify(std::string_view text) {
  const std::optional<int64_t> number = json::ParseInteger(text);
  return number && *number >= kFirstNumber ? Ident{*number} : Name(text);
}

Ident Layout::Name(std::string_view text) {
  const auto [entry, is_new] =
      name_idents_.try_emplace(absl::string_view(text.data(), text.size()),
                               Ident{kFirstName + static_cast<int64_t>(names_.size())});
  if (is_new) {
    names_.emplace_back(text);
    text_bytes_ += text.size();
    CheckLimits();
  }
  return entry->second;
}

std::optional<int64_t> Layout::NumberOf(Ident ident) {
  if (Raw(ident) < kFirstNumber) return std::nullopt;
  return Raw(ident);
}

std::string Layout::TextOf(Ident ident) const {
  return NumberOf(ident) ? std::to_string(Raw(ident)) : names_[Raw(ident) - kFirstName];
}

void Layout::SetText(Ident pid, Ident tid, std::string Labels::* field, std::string_view text) {
  std::string& stored = labels_[{pid, tid}].*field;
  text_bytes_ += text.size() - stored.size();
  stored = text;
  CheckLimits();
}

void Layout::SetSortIndex(Ident pid, Ident tid, std::optional<int64_t> index) {
  labels_[{pid, tid}].sort_index = index;
  CheckLimits();
}

const Labels& Layout::LabelsOf(Ident pid, Ident tid) const {
  static const Labels kUnlabelled;
  const auto entry = labels_.find(std::pair(pid, tid));
  return entry == labels_.end() ? kUnlabelled : entry->second;
}

void Layout::CheckLimits() {
  // A track may have a row for each role.
  if (std::max({threads_.size(), rows_.size() / 4, labels_.size(), names_.size() / 2}) >
      kMaxTracks) {
    status_.Update(Invalid("there are more threads and counters than the limit of {}", kMaxTracks));
  } else if (text_bytes_ > kMaxTextBytes) {
    status_.Update(
        Invalid("the names of processes, threads and counters are over the limit of {} "
                "bytes in all",
                kMaxTextBytes));
  }
}

}  // namespace gputide::agent::chrome
