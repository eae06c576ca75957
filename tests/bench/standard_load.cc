#include "tests/bench/standard_load.h"

#include <cmath>
#include <queue>
#include <random>

#include "agent/uplink/uplink.h"

namespace gputide::bench {

StandardLoad::StandardLoad(const LoadOptions& options) : options_(options) {
  std::mt19937_64 random(options.seed);
  std::lognormal_distribution<double> median_of_name(std::log(20'000.0), 1.0);
  std::lognormal_distribution<double> spread(0.0, 0.25);
  std::uniform_int_distribution<int64_t> gap_ns(1000, 5000);
  std::vector<double> medians_ns;
  std::vector<double> weights;
  for (uint32_t rank = 1; rank <= options.names; ++rank) {
    medians_ns.push_back(median_of_name(random));
    weights.push_back(1.0 / rank);
  }
  std::discrete_distribution<uint32_t> zipf(weights.begin(), weights.end());

  using NextStart = std::pair<int64_t, uint32_t>;
  std::priority_queue<NextStart, std::vector<NextStart>, std::greater<>> next;
  for (uint32_t track = 0; track < options.tracks; ++track) next.emplace(gap_ns(random), track);
  drawn_.resize(std::min<uint64_t>(options.slices, 10'000'000));
  for (Drawn& slice : drawn_) {
    const auto [start_ns, track] = next.top();
    next.pop();
    const uint32_t name = zipf(random);
    slice = {start_ns, static_cast<uint32_t>(medians_ns[name] * spread(random)), track, name};
    period_ns_ = std::max(period_ns_, start_ns + slice.dur_ns);
    next.emplace(start_ns + slice.dur_ns + gap_ns(random), track);
  }
}

std::string StandardLoad::Name(uint32_t name) { return fmt::format("simulated_kernel_{}", name); }

void StandardLoad::Define(agent::Encoder& encoder) const {
  for (uint32_t index = 0; index < options_.gpus; ++index) {
    pb::Gpu gpu;
    gpu.set_index(index);
    gpu.set_name("Simulated GPU");
    encoder.AddGpu(gpu);
  }
  pb::Process process;
  process.set_pid(1000);
  process.set_name("simulated load");
  const ProcessId owner = encoder.AddProcess(process);
  for (uint32_t index = 0; index < options_.tracks; ++index) {
    pb::Track track;
    track.set_gpu_id((index % options_.gpus) + 1);
    track.set_process_id(Raw(owner));
    track.set_name(fmt::format("stream {}", index));
    encoder.AddTrack(track);
  }
  for (uint32_t name = 0; name < options_.names; ++name) encoder.AddShape(pb::KERNEL, Name(name));
}

StatusOr<pb::Capture> Record(const Channel& server, const std::string& name,
                             const std::function<void(agent::Encoder&)>& write) {
  ASSIGN_OR_RETURN(agent::Uplink uplink, agent::Uplink::Connect(server));
  ASSIGN_OR_RETURN(const pb::Capture capture, uplink.OpenCapture(name, pb::OpenCapture::RECORD));
  pb::Host host;
  host.set_name("simulated");
  agent::Encoder encoder(
      host, [&](pb::Batch batch) { return uplink.Send(capture.id(), std::move(batch)); });
  write(encoder);
  RETURN_IF_ERROR(encoder.Flush());
  return uplink.CloseCapture(capture.id());
}

}  // namespace gputide::bench
