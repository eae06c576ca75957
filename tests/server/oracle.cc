#include "tests/server/oracle.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "proto/clock_map.h"
#include "proto/names.h"

namespace gputide::server {
namespace {

void Require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

auto Content(const Event& e) {
  return std::tie(e.track, e.start_ns, e.dur_ns, e.correlation, e.kind, e.name, e.args, e.inferred);
}

// Calls visit(piece) for disjoint pieces that make up the union within `span`.
template <typename Visit>
void ForEachBusyPiece(std::vector<const Event*> work, Span span, Visit visit) {
  std::ranges::sort(work, {}, &Event::start_ns);
  for (const Event* slice : work) {
    const Span piece = span.Intersect({slice->start_ns, slice->end_ns()});
    if (piece.empty()) continue;
    visit(piece);
    span.start_ns = piece.end_ns;
  }
}

// Calls visit(index, ns) for each bucket that `piece` covers a part of.
template <typename Visit>
void Spread(Span piece, Span row, int64_t bucket_ns, Visit visit) {
  piece = piece.Intersect(row);
  while (!piece.empty()) {
    const int64_t index = (piece.start_ns - row.start_ns) / bucket_ns;
    const int64_t end_ns = std::min(piece.end_ns, row.start_ns + ((index + 1) * bucket_ns));
    visit(index, end_ns - piece.start_ns);
    piece.start_ns = end_ns;
  }
}

}  // namespace

Oracle::Oracle(const RandomCapture& capture, const std::vector<pb::Slice>& stored,
               const pb::ListTracksResponse& tracks)
    : samples_(capture.samples()), clock_(capture.clock()) {
  for (const pb::TrackInfo& info : tracks.tracks()) tracks_[info.track().id()] = info.track();
  std::ranges::stable_sort(samples_, {}, &Event::start_ns);
  std::map<std::pair<uint32_t, uint32_t>, int64_t> lane_ends;
  for (const pb::Slice& s : stored) {
    const Event& slice = slices_.emplace_back(
        Event{s.id().track_id(), s.id().lane(), s.id().host_start_ns(), s.dur_ns(), s.correlation(),
              0, s.kind(), s.name(), s.args(), s.inferred()});
    int64_t& lane_end = lane_ends.try_emplace({slice.track, slice.lane}, -kMaxTimeNs).first->second;
    Require(slice.start_ns >= lane_end, "slices overlap on a lane");
    lane_end = slice.taken_until_ns();
  }
  Require(std::ranges::is_sorted(slices_, {},
                                 [&](const Event& e) {
                                   return std::tuple(ToCaptureTime(clock_, e.start_ns), e.track,
                                                     e.lane);
                                 }),
          "slices are out of order");
  std::vector<Event> got = slices_;
  std::vector<Event> sent = capture.slices();
  std::ranges::sort(got, {}, Content);
  std::ranges::sort(sent, {}, Content);
  Require(
      std::ranges::equal(got, sent, {}, Content, Content),
      fmt::format("{} slices were stored for {} sent, or they differ", got.size(), sent.size()));
}

pb::Slice Oracle::Describe(const Event& slice) const {
  pb::Slice message;
  message.mutable_id()->set_track_id(slice.track);
  message.mutable_id()->set_lane(slice.lane);
  message.mutable_id()->set_host_start_ns(slice.start_ns);
  message.set_start_ns(ToCaptureTime(clock_, slice.start_ns));
  message.set_dur_ns(slice.dur_ns);
  message.set_kind(slice.kind);
  message.set_name(slice.name);
  message.set_correlation(slice.correlation);
  message.set_inferred(slice.inferred);
  return message;
}

Span Oracle::OnHost(const pb::Range& range) const {
  return ToHostSpan(clock_, {range.has_from_ns() ? range.from_ns() : -kMaxTimeNs,
                             range.has_to_ns() ? range.to_ns() : kMaxTimeNs});
}

std::vector<const Event*> Oracle::Work(uint32_t gpu_id, uint32_t process_id) const {
  std::vector<const Event*> work;
  for (const Event& slice : slices_) {
    const pb::Track& track = tracks_.at(slice.track);
    if (IsWork(slice.kind) && track.gpu_id() == gpu_id &&
        (process_id == 0 || track.process_id() == process_id)) {
      work.push_back(&slice);
    }
  }
  return work;
}

pb::TimelineRow Oracle::Row(const pb::TimelineResponse& answer, const pb::TimelineRow& row) const {
  pb::TimelineRow expected = row;
  expected.clear_slices();
  expected.clear_buckets();
  expected.clear_counter();
  const int64_t bucket_ns = answer.bucket_ns();
  const Span span{row.host_start_ns(), row.host_start_ns() + (row.bucket_count() * bucket_ns)};
  const pb::Track& track = tracks_.at(row.track_id());
  if (track.type() == pb::Track::SLICES) {
    FillSlices(answer, span, expected);
  } else if (track.type() == pb::Track::COUNTER) {
    FillCounter(span, bucket_ns, expected);
  } else {
    std::map<int64_t, int64_t> busy;
    ForEachBusyPiece(Work(track.gpu_id(), track.process_id()), span, [&](Span piece) {
      Spread(piece, span, bucket_ns, [&](int64_t index, int64_t ns) { busy[index] += ns; });
    });
    pb::SliceBuckets& buckets = *expected.mutable_buckets();
    for (const auto& [index, ns] : busy) {
      buckets.add_index(index);
      buckets.add_busy_ns(ns);
    }
  }
  return expected;
}

void Oracle::FillSlices(const pb::TimelineResponse& answer, Span span, pb::TimelineRow& row) const {
  struct Bucket {
    uint32_t count = 0;
    int64_t busy_ns = 0;
    const Event* longest = nullptr;
    bool has_narrow = false;
  };
  std::map<std::string, uint32_t> label_ids;
  for (const pb::Label& label : answer.labels()) label_ids[label.name()] = label.id();
  const int64_t bucket_ns = answer.bucket_ns();
  std::vector<Bucket> buckets(row.bucket_count());
  for (const Event& slice : slices_) {
    if (slice.track != row.track_id() || slice.lane != row.lane() ||
        !span.Touches({slice.start_ns, slice.taken_until_ns()}))
      continue;
    const bool narrow = slice.dur_ns < bucket_ns;
    Spread({slice.start_ns, slice.end_ns()}, span, bucket_ns, [&](int64_t index, int64_t ns) {
      buckets[index].busy_ns += ns;
      buckets[index].has_narrow |= narrow;
    });
    if (span.Contains(slice.start_ns)) {
      Bucket& bucket = buckets[(slice.start_ns - span.start_ns) / bucket_ns];
      ++bucket.count;
      bucket.has_narrow |= narrow;
      if (bucket.longest == nullptr || slice.dur_ns > bucket.longest->dur_ns)
        bucket.longest = &slice;
    }
    if (narrow) continue;
    row.mutable_slices()->add_offset_ns(slice.start_ns - span.start_ns);
    row.mutable_slices()->add_dur_ns(slice.dur_ns);
    row.mutable_slices()->add_label(label_ids.at(slice.name));
    row.mutable_slices()->add_inferred(slice.inferred);
  }
  for (uint32_t index = 0; index < buckets.size(); ++index) {
    const auto& [count, busy_ns, longest, has_narrow] = buckets[index];
    if (!has_narrow) continue;
    pb::SliceBuckets& columns = *row.mutable_buckets();
    columns.add_index(index);
    columns.add_count(count);
    columns.add_busy_ns(busy_ns);
    columns.add_longest_offset_ns(
        count == 0 ? 0 : longest->start_ns - span.start_ns - (index * bucket_ns));
    columns.add_longest_dur_ns(count == 0 ? 0 : longest->dur_ns);
    columns.add_longest_label(count == 0 ? 0 : label_ids.at(longest->name));
    columns.add_longest_inferred(count != 0 && longest->inferred);
  }
}

void Oracle::FillCounter(Span span, int64_t bucket_ns, pb::TimelineRow& row) const {
  pb::CounterBuckets& columns = *row.mutable_counter();
  std::map<int64_t, std::vector<double>> buckets;
  for (const Event& sample : samples_) {
    if (sample.start_ns < span.start_ns) columns.set_before(sample.value);
    if (span.Contains(sample.start_ns))
      buckets[(sample.start_ns - span.start_ns) / bucket_ns].push_back(sample.value);
  }
  for (const auto& [index, values] : buckets) {
    columns.add_index(index);
    columns.add_count(values.size());
    columns.add_min(std::ranges::min(values));
    columns.add_max(std::ranges::max(values));
    // The values are quarters, so their sum is exact in any order.
    columns.add_mean(std::accumulate(values.begin(), values.end(), 0.0) /
                     static_cast<double>(values.size()));
    columns.add_last(values.back());
  }
}

std::vector<const Event*> Oracle::Select(const pb::SliceFilter& filter) const {
  const Span span = OnHost(filter.range());
  const auto among = [](const auto& list, auto item) {
    return list.empty() || std::find(list.begin(), list.end(), item) != list.end();
  };
  const std::string needle = absl::AsciiStrToLower(filter.name_contains());
  std::vector<const Event*> selected;
  for (const Event& slice : slices_) {
    const Span extent{slice.start_ns, slice.taken_until_ns()};
    if ((filter.inside() ? span.Contains(extent) : span.Touches(extent)) &&
        among(filter.track_ids(), slice.track) && among(filter.kinds(), slice.kind) &&
        (!filter.has_name() || filter.name() == slice.name) &&
        (needle.empty() || absl::AsciiStrToLower(slice.name).find(needle) != std::string::npos)) {
      selected.push_back(&slice);
    }
  }
  return selected;
}

std::vector<pb::NameTotal> Oracle::Totals(const pb::SliceFilter& filter) const {
  std::map<std::string, pb::NameTotal> by_name;
  for (const Event* slice : Select(filter)) {
    pb::NameTotal& total = by_name[slice->name];
    total.set_kind(slice->kind);
    total.set_min_ns(total.count() == 0 ? slice->dur_ns : std::min(total.min_ns(), slice->dur_ns));
    total.set_max_ns(std::max(total.max_ns(), slice->dur_ns));
    total.set_count(total.count() + 1);
    total.set_sum_ns(total.sum_ns() + slice->dur_ns);
  }
  std::vector<pb::NameTotal> totals;
  for (auto& [name, total] : by_name) {
    total.set_name(name);
    total.set_mean_ns(
        std::llround(static_cast<double>(total.sum_ns()) / static_cast<double>(total.count())));
    totals.push_back(total);
  }
  return totals;
}

pb::FindSliceResponse Oracle::Find(const pb::FindSliceRequest& request) const {
  const Event* found = nullptr;
  const int64_t time_ns = request.time_ns();
  for (const Event& slice : slices_) {
    if (slice.track != request.track_id() || slice.lane != request.lane()) continue;
    const int64_t start_ns = ToCaptureTime(clock_, slice.start_ns);
    if (request.where() == pb::FindSliceRequest::PREVIOUS) {
      if (start_ns < time_ns) found = &slice;
    } else if (found == nullptr && request.where() == pb::FindSliceRequest::NEXT) {
      if (start_ns > time_ns) found = &slice;
    } else if (found == nullptr &&
               (start_ns <= time_ns || ToCaptureTime(clock_, slice.start_ns - 1) < time_ns) &&
               ToCaptureTime(clock_, slice.taken_until_ns() - 1) >= time_ns) {
      found = &slice;
    }
  }
  pb::FindSliceResponse response;
  if (found != nullptr) *response.mutable_slice() = Describe(*found);
  return response;
}

std::vector<pb::RelatedSlice> Oracle::Correlated(const Event& own) const {
  std::vector<pb::RelatedSlice> related;
  for (const Event& other : slices_) {
    if (&other == &own || own.correlation == 0 || other.correlation != own.correlation ||
        tracks_.at(other.track).process_id() != tracks_.at(own.track).process_id() ||
        (IsWork(own.kind) && IsWork(other.kind))) {
      continue;
    }
    pb::RelatedSlice& row = related.emplace_back();
    row.set_relation(pb::RelatedSlice::CORRELATED);
    if (IsWork(own.kind)) row.set_relation(pb::RelatedSlice::LAUNCH);
    if (IsWork(other.kind)) row.set_relation(pb::RelatedSlice::WORK);
    *row.mutable_slice() = Describe(other);
  }
  return related;
}

pb::GpuSummary Oracle::Summary(uint32_t gpu_id, const pb::Range& range) const {
  const Span span = OnHost(range);
  const auto busy_ns = [&](uint32_t process_id) {
    int64_t sum_ns = 0;
    ForEachBusyPiece(Work(gpu_id, process_id), span,
                     [&](Span piece) { sum_ns += piece.length_ns(); });
    return sum_ns;
  };
  pb::GpuSummary summary;
  summary.set_busy_ns(busy_ns(0));
  Span worked{kMaxTimeNs, -kMaxTimeNs};
  std::map<pb::SliceKind, pb::GpuSummary::KindTotal> kinds;
  std::set<uint32_t> processes;
  for (const Event* slice : Work(gpu_id, 0)) {
    processes.insert(tracks_.at(slice->track).process_id());
    if (!span.Touches({slice->start_ns, slice->taken_until_ns()})) continue;
    summary.set_slices(summary.slices() + 1);
    worked = {std::min(worked.start_ns, slice->start_ns), std::max(worked.end_ns, slice->end_ns())};
    pb::GpuSummary::KindTotal& total = kinds[slice->kind];
    total.set_kind(slice->kind);
    total.set_count(total.count() + 1);
    total.set_sum_ns(total.sum_ns() + slice->dur_ns);
  }
  summary.set_span_ns(worked.Intersect(span).length_ns());
  for (const auto& [kind, total] : kinds) *summary.add_kinds() = total;
  for (const uint32_t process : processes) summary.add_processes()->set_busy_ns(busy_ns(process));
  return summary;
}

}  // namespace gputide::server
