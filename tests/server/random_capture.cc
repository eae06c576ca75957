#include "tests/server/random_capture.h"

#include <algorithm>
#include <array>
#include <map>

namespace gputide::server {
namespace {

struct TrackPlan {
  uint32_t gpu;
  uint32_t process;
  double share;
};
// The last is the counter.
constexpr auto kTracks = std::to_array<TrackPlan>(
    {{1, 1, 60}, {1, 1, 5}, {1, 2, 10}, {2, 2, 2}, {0, 1, 5}, {0, 2, 2}, {1, 0, 16}});
constexpr TrackId kCounter{kTracks.size()};
constexpr std::array kKinds = {pb::KERNEL, pb::KERNEL, pb::MEMCPY, pb::MARKER, pb::JOB, pb::API};

}  // namespace

RandomCapture::RandomCapture(const Scenario& scenario, Rig& rig)
    : scenario_(scenario), rig_(rig), random_(scenario.seed), encoder_(rig.Feed()) {
  Define();
  Plan();
}

void RandomCapture::Define() {
  for (const uint32_t index : {0, 1}) {
    pb::Gpu gpu;
    gpu.set_index(index);
    encoder_->AddGpu(gpu);
    pb::Process process;
    process.set_pid(100 + index);
    encoder_->AddProcess(process);
  }
  for (size_t i = 0; i < kTracks.size(); ++i) {
    pb::Track track;
    track.set_name(std::to_string(i + 1));
    track.set_gpu_id(kTracks[i].gpu);
    track.set_process_id(kTracks[i].process);
    if (i + 1 == Raw(kCounter)) track.set_type(pb::Track::COUNTER);
    encoder_->AddTrack(track);
  }
  // Two shapes to a name, which totals must join.
  for (uint32_t i = 0; i < 2 * scenario_.names; ++i) {
    pb::Shape& shape = shapes_.emplace_back();
    shape.set_kind(kKinds[(i / 2) % kKinds.size()]);
    shape.set_name(fmt::format("Name{}", i / 2));
    shape.set_args(fmt::format(R"({{"grid":{}}})", i));
    encoder_->AddShape(shape.kind(), shape.name(), shape.args());
  }
  for (int64_t i = 0; scenario_.drifting_clock && i < 5; ++i) {
    pb::ClockMap::Point& point = *clock_.add_points();
    point.set_host_ns(scenario_.start_ns + (i * 400'000));
    point.set_capture_ns(1'700'000'000'000'000'000 + (i * 400'000) +
                         static_cast<int64_t>(random_() % 90'000));
  }
  encoder_->SetClockMap(clock_);
}

void RandomCapture::Plan() {
  const auto chance = [this](double p) { return std::bernoulli_distribution(p)(random_); };
  const auto below = [this](double limit) {
    return static_cast<int64_t>(random_() % static_cast<uint64_t>(limit));
  };
  std::discrete_distribution<uint32_t> pick_track(kTracks.size(), 0, kTracks.size(), [](double i) {
    return kTracks[static_cast<size_t>(i)].share;
  });
  std::vector<int64_t> ends_ns(kTracks.size(), scenario_.start_ns);
  std::vector<std::pair<size_t, Planned>> by_arrival;
  for (size_t i = 0; i < scenario_.slices; ++i) {
    const uint32_t track = pick_track(random_);
    const double scale_ns = 60'000 / kTracks[track].share;
    // A rare long pause makes dense bursts, which need finer tiles than their surroundings.
    if (chance(2.0 / static_cast<double>(scenario_.slices))) {
      for (int64_t& end_ns : ends_ns) end_ns += 3'000'000'000;
    }
    Slice slice{.start_ns = ends_ns[track] + (chance(scenario_.overlapping) ? -below(3 * scale_ns)
                                                                            : below(scale_ns / 4))};
    if (TrackId{track + 1} == kCounter) {
      slice.start_ns = ends_ns[track] + (chance(0.05) ? 0 : below(scale_ns));
      slice.value = static_cast<double>(below(1000) - 500) / 4;
    } else {
      slice.dur_ns = chance(0.03) ? 0 : below(chance(0.0005) ? 500 * scale_ns : scale_ns);
      // Most names are rare, so that searches have stretches to leap over.
      slice.shape = static_cast<ShapeId>(
          1 + below(chance(0.2) ? static_cast<double>(shapes_.size() - 2) : 4));
      if (i % (scenario_.slices / 3) == 7) slice.shape = static_cast<ShapeId>(shapes_.size());
      slice.correlation = chance(0.2) ? 0 : 1 + static_cast<int64_t>(i / 6);
      slice.inferred = chance(0.1);
    }
    ends_ns[track] = std::max(ends_ns[track], slice.end_ns());
    const size_t arrival =
        chance(scenario_.late) ? i + below(static_cast<double>(scenario_.slices)) : i;
    by_arrival.push_back(
        {arrival, {TrackId{track + 1}, slice, slice.shape != ShapeId::kNone && chance(0.3)}});
  }
  std::ranges::stable_sort(by_arrival, {}, &std::pair<size_t, Planned>::first);
  for (const auto& [arrival, planned] : by_arrival) planned_.push_back(planned);
}

void RandomCapture::SendUpTo(double share) {
  Must(encoder_->Flush());
  std::map<uint32_t, uint32_t> stored_ids;
  const pb::ListTracksResponse listed = rig_.Tracks();
  for (const pb::TrackInfo& info : listed.tracks()) {
    if (info.track().type() != pb::Track::BUSY)
      stored_ids[std::stoi(info.track().name())] = info.track().id();
  }
  for (; static_cast<double>(sent_) < share * static_cast<double>(planned_.size()); ++sent_) {
    const auto& [track, slice, has_args] = planned_[sent_];
    Event event{.track = stored_ids.at(Raw(track)),
                .start_ns = slice.start_ns,
                .dur_ns = slice.dur_ns,
                .correlation = slice.correlation,
                .value = slice.value,
                .inferred = slice.inferred};
    encoder_->AddSlice(track, slice, has_args ? fmt::format(R"({{ "n":{} }})", sent_) : "");
    if (track == kCounter) {
      sent_samples_.push_back(event);
    } else {
      const pb::Shape& shape = shapes_[Raw(slice.shape) - 1];
      event.kind = shape.kind();
      event.name = shape.name();
      event.args = has_args ? fmt::format(R"({{"grid":{},"n":{}}})", Raw(slice.shape) - 1, sent_)
                            : shape.args();
      sent_slices_.push_back(event);
    }
    if (random_() % scenario_.flush_every == 0) Must(encoder_->Flush());
  }
  Must(encoder_->Flush());
}

}  // namespace gputide::server
