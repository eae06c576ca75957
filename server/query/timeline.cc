#include <bit>

#include "proto/clock_map.h"
#include "server/query/losses.h"
#include "server/query/reading.h"
#include "server/query/timeline_row.h"

namespace gputide::server {
namespace {

// Buckets and slices in one answer, with each row counting as several.
constexpr size_t kMaxEntries = 1'000'000;
constexpr size_t kEntriesOfRow = 10;
constexpr size_t kMaxLabelBytes = 64 << 20;
// Wider buckets could not be aligned within the limits of time.
constexpr int kMaxLevel = 60;

int LevelFor(Span span, uint32_t width) {
  const uint64_t length_ns =
      static_cast<uint64_t>(span.end_ns) - static_cast<uint64_t>(span.start_ns);
  return std::min(static_cast<int>(std::bit_width((length_ns - 1) / width)), kMaxLevel);
}

Status TooLarge() {
  return Error(
      Code::kResourceExhausted,
      "the timeline would have over {} buckets, or {} MB of names; ask for fewer tracks or "
      "a smaller width",
      kMaxEntries, kMaxLabelBytes >> 20);
}

class TimelineBuilder {
 public:
  TimelineBuilder(CaptureFile& file, const pb::TimelineRequest& request, Span span,
                  pb::TimelineResponse& response)
      : file_(file),
        request_(request),
        span_(span),
        level_(LevelFor(span, request.width())),
        response_(response) {
    response.set_bucket_ns(int64_t{1} << level_);
  }

  Status AddTrack(const Track& track) {
    const pb::ClockMap& clock = file_.layout().ClockOf(TrackId{track.info.id()});
    const Span on_host = ToHostSpan(clock, span_);
    const Span aligned{on_host.start_ns >> level_ << level_, (((on_host.end_ns - 1) >> level_) + 1)
                                                                 << level_};
    const int64_t bucket_count = (aligned.end_ns >> level_) - (aligned.start_ns >> level_);
    // Only a clock map that runs at several times the true rate gets here.
    if (bucket_count > int64_t{4} * kMaxTimelineWidth) return TooLarge();

    const bool has_lanes = track.info.type() == pb::Track::SLICES && !track.lanes.empty();
    size_t end_lane = has_lanes ? track.lanes.size() : 1;
    if (request_.lane_count() != 0) {
      end_lane = std::min(end_lane, size_t{request_.first_lane()} + request_.lane_count());
    }
    for (uint32_t lane = request_.first_lane(); lane < end_lane; ++lane) {
      pb::TimelineRow& row = *response_.add_rows();
      row.set_track_id(track.info.id());
      row.set_lane(lane);
      *row.mutable_span() =
          ToProto({ToCaptureTime(clock, aligned.start_ns), ToCaptureTime(clock, aligned.end_ns)});
      row.set_host_start_ns(aligned.start_ns);
      row.set_bucket_count(static_cast<uint32_t>(bucket_count));
      if (has_lanes) {
        FillSliceRow(file_, track.lanes[lane], level_, aligned, row);
      } else if (track.info.type() == pb::Track::COUNTER) {
        FillCounterRow(file_, track, level_, aligned, row);
      } else if (track.info.type() == pb::Track::BUSY) {
        FillBusyRow(file_, track, level_, aligned, row);
      }
      entries_ += kEntriesOfRow + row.slices().label_size() + row.buckets().index_size() +
                  row.counter().index_size();
      if (entries_ > kMaxEntries) return TooLarge();
    }
    return Ok();
  }

  Status AddLabels() {
    std::vector<uint8_t> used(file_.layout().label_limit());
    for (const pb::TimelineRow& row : response_.rows()) {
      for (const auto* column : {&row.slices().label(), &row.buckets().longest_label()}) {
        for (const uint32_t label : *column) used[label < used.size() ? label : 0] = 1;
      }
    }
    size_t bytes = 0;
    for (uint32_t id = 1; id < used.size(); ++id) {
      if (used[id] == 0) continue;
      pb::Label& label = *response_.add_labels();
      label.set_id(id);
      label.set_kind(file_.layout().KindOf(LabelId{id}));
      label.set_name(file_.labels().Name(LabelId{id}));
      bytes += label.name().size();
      if (bytes > kMaxLabelBytes) return TooLarge();
    }
    return Ok();
  }

 private:
  CaptureFile& file_;
  const pb::TimelineRequest& request_;
  const Span span_;
  const int level_;
  pb::TimelineResponse& response_;
  size_t entries_ = 0;
};

}  // namespace

Status Answer(const QueryContext& context, const pb::TimelineRequest& request,
              pb::TimelineResponse& response) {
  if (request.width() == 0 || request.width() > kMaxTimelineWidth) {
    return Invalid("a timeline's width must be 1 to {}, not {}", kMaxTimelineWidth,
                   request.width());
  }
  ASSIGN_OR_RETURN(Span span, SpanOf(request.range()));
  return ReadCapture(context, request.capture(), [&](CaptureFile& file) -> Status {
    if (!request.range().has_from_ns() || !request.range().has_to_ns()) {
      const Span whole = file.layout().CaptureSpan();
      if (!request.range().has_from_ns()) span.start_ns = whole.start_ns;
      if (!request.range().has_to_ns()) span.end_ns = whole.end_ns;
    }
    span.start_ns = std::min(span.start_ns, kMaxTimeNs - 1);
    span.end_ns = std::max(span.end_ns, span.start_ns + 1);

    ASSIGN_OR_RETURN(const auto tracks, FindTracks(file.layout(), request.track_ids()));
    TimelineBuilder builder(file, request, span, response);
    for (const Track* track : tracks) RETURN_IF_ERROR(builder.AddTrack(*track));
    response.set_lost(CountLost(file, span, response.mutable_losses()));
    response.set_revision(file.layout().revision());
    return builder.AddLabels();
  });
}

}  // namespace gputide::server
