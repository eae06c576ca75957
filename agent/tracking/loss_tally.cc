#include "agent/tracking/loss_tally.h"

#include "proto/clock_map.h"

namespace gputide::agent {

void LossTally::Add(pb::LossReason reason, uint64_t offset,
                    const std::function<std::string()>& describe, Span span) {
  Total& total = totals_[reason];
  if (total.count++ == 0 || offset < total.first_offset) {
    total.first_offset = offset;
    total.first_detail = describe();
  }
  total.span = total.span.Hull(span);
  if (span.empty()) total.time_known = false;
}

std::string LossTally::FirstDetail(pb::LossReason reason) const {
  const auto total = totals_.find(reason);
  return total == totals_.end() ? "" : total->second.first_detail;
}

void LossTally::WriteTo(Encoder& encoder, const std::string& source,
                        std::string_view file_name) const {
  for (const auto& [reason, total] : totals_) {
    pb::Loss loss;
    loss.set_source(source);
    loss.set_reason(reason);
    loss.set_count(total.count);
    loss.set_detail(fmt::format("{}: {}", file_name, total.first_detail));
    if (total.time_known) *loss.mutable_span() = ToProto(total.span);
    encoder.AddLoss(std::move(loss));
  }
}

}  // namespace gputide::agent
