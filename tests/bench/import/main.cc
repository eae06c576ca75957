// Times `gputide import` from start to exit, into a gputide-server of its own.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <fstream>
#include <limits>

#include "proto/rpc/channel.h"
#include "tests/bench/import/enlarged_trace.h"
#include "tests/support/process.h"
#include "tests/support/status_matchers.h"

namespace gputide::bench {
namespace {

using test::Must;

constexpr double kMegabyte = 1e6;

struct Run {
  double seconds = 0;
  int64_t import_rss_bytes = 0;
  int64_t server_rss_bytes = 0;
  pb::Capture capture;
  int64_t busy_ns = 0;
};

Run ImportOnce(const std::filesystem::path& file) {
  const test::TempDir data;
  test::ServerProcess server(data.path());
  // Into the page cache, or this would measure the disk.
  std::ifstream(file, std::ios::binary).ignore(std::numeric_limits<std::streamsize>::max());
  const auto start = std::chrono::steady_clock::now();
  const test::Outcome outcome =
      test::RunProgram({test::Program("gputide"), "--server", server.address(), "import", file});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (outcome.exit_code != 0) throw std::runtime_error(outcome.err);

  Run run{elapsed.count(), outcome.peak_rss_bytes, server.PeakRssBytes()};
  const Channel channel = Channel::Dial(server.address());
  run.capture = Must(channel.Call<pb::ListCapturesResponse>(pb::ListCapturesRequest())).captures(0);
  pb::SummaryRequest request;
  request.set_capture(run.capture.id());
  const auto summary = Must(channel.Call<pb::SummaryResponse>(request));
  for (const auto& gpu : summary.gpus()) run.busy_ns += gpu.busy_ns();
  return run;
}

// Returns the busy time.
int64_t Measure(const std::filesystem::path& file, int run_count) {
  std::vector<Run> runs(run_count);
  for (Run& run : runs) run = ImportOnce(file);
  std::ranges::sort(runs, {}, &Run::seconds);
  const Run& median = runs[runs.size() / 2];
  const double megabytes = std::filesystem::file_size(file) / kMegabyte;
  const auto peak = [&](int64_t Run::* rss) {
    return std::ranges::max(runs, {}, rss).*rss / kMegabyte;
  };
  fmt::print("{}: {:.1f} MB, {} slices, {} lost\n", file.filename().string(), megabytes,
             median.capture.slices(), median.capture.lost());
  fmt::print("  {:.0f} MB/s ({:.3f} s, median of {}; {:.0f} to {:.0f} MB/s)\n",
             megabytes / median.seconds, median.seconds, run_count, megabytes / runs.back().seconds,
             megabytes / runs.front().seconds);
  fmt::print("  peak RSS {:.0f} MB importing, {:.0f} MB serving; {:.1f} bytes a slice on disk\n",
             peak(&Run::import_rss_bytes), peak(&Run::server_rss_bytes),
             static_cast<double>(median.capture.disk_bytes()) / median.capture.slices());
  return median.busy_ns;
}

int Main(int argc, char** argv) {
  CLI::App app("Measures importing, by default of an enlarged recording of PyTorch on an H100.");
  uint64_t megabytes = 1000;
  int run_count = 3;
  std::vector<std::filesystem::path> files;
  std::filesystem::path keep;
  app.add_option("--megabytes", megabytes, "Of the enlarged recording")->capture_default_str();
  app.add_option("--runs", run_count)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--keep", keep, "Write the enlarged recording here, and leave it");
  app.add_option("FILE", files, "Measure these instead")->check(CLI::ExistingFile);
  CLI11_PARSE(app, argc, argv);

  for (const std::filesystem::path& file : files) Measure(file, run_count);
  if (!files.empty()) return 0;

  const test::TempDir scratch;
  const std::filesystem::path file = keep.empty() ? scratch.path() / "enlarged.json" : keep;
  const int64_t copies = WriteEnlargedTrace(file, megabytes * 1'000'000);
  // Or writing it out would compete with the import.
  sync();
  if (Measure(file, run_count) == copies * kBusyNsPerCopy) return 0;
  fmt::print(stderr, "the busy time is not that of {} copies of the recording\n", copies);
  return 1;
}

}  // namespace
}  // namespace gputide::bench

int main(int argc, char** argv) { return gputide::bench::Main(argc, argv); }
