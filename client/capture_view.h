#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "client/output/rows.h"
#include "client/session.h"
#include "proto/time_span.h"

namespace gputide::client {

// A track, and whose it is. The pointers may be null.
struct TrackPlace {
  const pb::TrackInfo* info = nullptr;
  std::string_view host;
  const pb::Gpu* gpu = nullptr;
  const pb::Process* process = nullptr;

  const pb::Track& track() const { return info->track(); }
  Span extent() const { return {info->span().start_ns(), info->span().end_ns()}; }
  // A row with a cell for each of CaptureView::PlaceColumns().
  std::vector<Cell> Cells() const;
};

// One capture, as it was laid out when the command began.
class CaptureView {
 public:
  static StatusOr<CaptureView> Open(Session& session, const std::string& name_or_id);

  const Channel& channel() const { return channel_; }
  const pb::Capture& capture() const { return layout_->capture(); }
  Span span() const { return {capture().span().start_ns(), capture().span().end_ns()}; }
  // In display order.
  const std::vector<TrackPlace>& tracks() const { return tracks_; }
  // Reads the layout again if the track is newer than it, which ends the life of earlier places.
  StatusOr<const TrackPlace*> Find(uint32_t track_id);

  // host, gpu, pid, track_id and track. A table names the host only if there are several.
  std::vector<Column> PlaceColumns() const;

  // On stderr, with reasons and advice. `lost` is what an answer about this range said.
  Status ReportLosses(const pb::Range& range, uint64_t lost, Console& console) const;
  StatusOr<pb::SummaryResponse> Summarise(const pb::Range& range) const;

 private:
  explicit CaptureView(Channel channel) : channel_(std::move(channel)) {}
  Status Load(const std::string& name_or_id);

  Channel channel_;
  // On the heap, as the places point into it.
  std::unique_ptr<pb::ListTracksResponse> layout_;
  std::vector<TrackPlace> tracks_;
  std::unordered_map<uint32_t, size_t> position_by_id_;
};

void ReportLosses(const pb::SummaryResponse& summary, Console& console);

}  // namespace gputide::client
