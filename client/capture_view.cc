#include "client/capture_view.h"

#include <map>

#include "client/output/units.h"
#include "proto/names.h"

namespace gputide::client {
namespace {

template <typename Message>
auto ById(const google::protobuf::RepeatedPtrField<Message>& messages) {
  std::unordered_map<uint32_t, const Message*> index;
  for (const Message& message : messages) index[message.id()] = &message;
  return index;
}

}  // namespace

std::vector<Cell> TrackPlace::Cells() const {
  return {host, gpu != nullptr ? Count(gpu->index()) : Null(),
          process != nullptr && process->has_pid() ? Cell(process->pid()) : Null(),
          Count(track().id()), track().name()};
}

StatusOr<CaptureView> CaptureView::Open(Session& session, const std::string& name_or_id) {
  ASSIGN_OR_RETURN(Channel channel, session.Connect());
  CaptureView view(std::move(channel));
  RETURN_IF_ERROR(view.Load(name_or_id));
  return view;
}

Status CaptureView::Load(const std::string& name_or_id) {
  pb::ListTracksRequest request;
  request.set_capture(name_or_id);
  ASSIGN_OR_RETURN(auto layout, channel_.Call<pb::ListTracksResponse>(request));
  layout_ = std::make_unique<pb::ListTracksResponse>(std::move(layout));
  auto hosts = ById(layout_->hosts());
  auto gpus = ById(layout_->gpus());
  auto processes = ById(layout_->processes());
  tracks_.clear();
  position_by_id_.clear();
  for (const pb::TrackInfo& info : layout_->tracks()) {
    const pb::Host* host = hosts[info.track().host_id()];
    position_by_id_[info.track().id()] = tracks_.size();
    tracks_.push_back({&info, host != nullptr ? host->name() : std::string_view(),
                       gpus[info.track().gpu_id()], processes[info.track().process_id()]});
  }
  return Ok();
}

StatusOr<const TrackPlace*> CaptureView::Find(uint32_t track_id) {
  if (!position_by_id_.contains(track_id)) RETURN_IF_ERROR(Load(capture().id()));
  const auto found = position_by_id_.find(track_id);
  if (found == position_by_id_.end()) return Error(Code::kNotFound, "no track {}", track_id);
  return &tracks_[found->second];
}

std::vector<Column> CaptureView::PlaceColumns() const {
  return {{"host", layout_->hosts_size() > 1 ? "HOST" : ""},
          {.name = "gpu", .title = "GPU", .optional = true},
          {.name = "pid", .title = "PID", .optional = true},
          {"track_id", "ID"},
          {"track", "TRACK"}};
}

StatusOr<pb::SummaryResponse> CaptureView::Summarise(const pb::Range& range) const {
  pb::SummaryRequest request;
  request.set_capture(capture().id());
  *request.mutable_range() = range;
  return channel_.Call<pb::SummaryResponse>(request);
}

Status CaptureView::ReportLosses(const pb::Range& range, uint64_t lost, Console& console) const {
  if (lost == 0) return Ok();
  ASSIGN_OR_RETURN(const auto summary, Summarise(range));
  client::ReportLosses(summary, console);
  return Ok();
}

void ReportLosses(const pb::SummaryResponse& summary, Console& console) {
  if (summary.lost() == 0) return;
  // The first of each reason, with the count of all.
  std::map<pb::LossReason, pb::Loss> by_reason;
  for (const pb::Loss& loss : summary.losses()) {
    auto [entry, is_first] = by_reason.emplace(loss.reason(), loss);
    if (!is_first) entry->second.set_count(entry->second.count() + loss.count());
  }
  console.Note(fmt::format("warning: {}{} lost",
                           by_reason.contains(pb::TRUNCATED) ? "at least " : "",
                           FormatCount(summary.lost(), "event")));
  for (const auto& [reason, loss] : by_reason) {
    console.Note(fmt::format("  {} ({}), from {}{}{}", LossReasonName(reason),
                             FormatCount(loss.count()), loss.source(),
                             loss.detail().empty() ? "" : ": ", loss.detail()));
    console.Note("    " + loss.advice());
  }
}

}  // namespace gputide::client
