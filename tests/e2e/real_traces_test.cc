#include <set>

#include "tests/e2e/cli.h"

namespace gputide::test {
namespace {

// As listed beside the files. Times are nanoseconds, and all are exact.
struct Expected {
  std::string file;
  int64_t work = 0;
  int64_t busy_ns = 0;
  int64_t span_ns = 0;
  // Kernels, their sum, copies and memsets, where those are listed.
  std::optional<std::array<int64_t, 4>> kinds;
};

void PrintTo(const Expected& expected, std::ostream* stream) { *stream << expected.file; }

std::vector<Expected> AllExpected() {
  return {
      {"traces/chrome-json/h100_bert_small.json.gz", 61, 309'437, 3'907'825},
      {"traces/chrome-json/mi210_gpu_only.json.gz", 562, 5'343'422, 5'979'503},
      {"traces/chrome-json/vllm_decode_graph.json.gz", 434, 10'717'708, 10'743'181},
      {"traces/chrome-json/h100_qwen.json.gz", 1'707, 45'647'300, 49'652'832},
      {"traces/chrome-json/hta_mtia.json.gz", 25'814, 7'701'827'312, 13'335'836'440},
      {"traces/chrome-json/hta_alexnet.json.gz", 98, 66'141'000, 12'920'244'000},
      {"traces/chrome-json/hta_multi_stream.json.gz", 6, 372'000, 19'506'000},
      {"traces/chrome-json/hta_mi250.json.gz", 16, 149'042, 8'911'887},
      {"traces/chrome-json/hta_cpu_only.json.gz"},
      {"traces/chrome-json/kineto_2021_02_resnet50.json.gz", 9'819, 669'880'000, 747'140'000},
      {"h100/train.kineto.json.gz",
       6'504,
       436'050'373,
       451'732'805,
       {{4'848, 419'476'521, 312, 1'344}}},
      {"h100/starved.kineto.json.gz",
       6'504,
       485'249'377,
       844'396'873,
       {{4'848, 419'760'090, 312, 1'344}}},
      {"h100/decode.kineto.json.gz", 4'320, 14'733'570, 166'747'799, {{4'320, 14'733'570, 0, 0}}},
      {"h100/graph.kineto.json.gz", 4'360, 20'245'835, 24'511'578, {{4'320, 14'500'904, 40, 0}}},
  };
}

class RealTrace : public testing::TestWithParam<Expected> {};

TEST_P(RealTrace, GivesTheListedCountsAndBusyTime) {
  REQUIRE_SHARED_DIR();
  const Expected& expected = GetParam();
  const Cli cli(Cli::Mode::kServer);
  cli.Out({"import", SharedDir() / expected.file, "--name", "c"});

  const Rows gpus = cli.Csv({"summary", "c"});
  EXPECT_EQ(Sum(gpus, "slices"), expected.work);
  EXPECT_EQ(Sum(gpus, "busy_ns"), expected.busy_ns);
  EXPECT_EQ(Sum(gpus, "span_ns"), expected.span_ns);
  EXPECT_EQ(Sum(cli.Csv({"top", "c"}), "count"), expected.work);
  if (expected.kinds) {
    EXPECT_THAT(*expected.kinds, testing::ElementsAre(Sum(gpus, "kernels"), Sum(gpus, "kernel_ns"),
                                                      Sum(gpus, "memcpys"), Sum(gpus, "memsets")));
  }
  EXPECT_THAT(cli.Out({"timeline", "c"}), testing::HasSubstr("█"));
}

INSTANTIATE_TEST_SUITE_P(Shared, RealTrace, testing::ValuesIn(AllExpected()), [](const auto& one) {
  const std::string name = std::filesystem::path(one.param.file).filename();
  return name.substr(0, name.find('.'));
});

// Made by tests/gpu/jax_workload.py. The figures are from the profiler's own XPlane file.
TEST(RealTraces, JaxOnAnH100AgreesWithItsProfiler) {
  const Cli cli(Cli::Mode::kServer);
  cli.Out({"import", DataFile("h100-jax.json.gz"), "--name", "c"});
  const Rows gpus = cli.Csv({"summary", "c"});
  EXPECT_EQ(Sum(gpus, "kernels"), 10);
  EXPECT_EQ(Sum(gpus, "memcpys"), 10);
  EXPECT_EQ(Sum(gpus, "busy_ns"), 1'385'594);
  EXPECT_EQ(Sum(gpus, "span_ns"), 15'213'386);
  EXPECT_EQ(Sum(gpus, "lost"), 0);
}

TEST(RealTraces, EveryFileIsListed) {
  REQUIRE_SHARED_DIR();
  std::set<std::string> found;
  for (const std::string folder : {"traces/chrome-json/", "h100/"}) {
    for (const auto& entry : std::filesystem::directory_iterator(SharedDir() / folder)) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".json.gz")) found.insert(folder + name);
    }
  }
  std::set<std::string> listed;
  for (const Expected& expected : AllExpected()) listed.insert(expected.file);
  EXPECT_EQ(found, listed);
}

TEST(RealTraces, RocprofAgreesWithItsOwnStatistics) {
  REQUIRE_SHARED_DIR();
  const Cli cli(Cli::Mode::kServer);
  const std::string stem = SharedDir() / "traces/rocprof/rocprofv1_hip_results";
  cli.Out({"import", stem + ".json", "--name", "c"});
  for (const auto& [kind, statistics] :
       {std::pair("kernel", ".stats.csv"), std::pair("memcpy", ".copy_stats.csv")}) {
    const Rows expected = ParseCsv(ReadFile(stem + statistics));
    const Rows totals = cli.Csv({"top", "c", "--kind", kind});
    ASSERT_FALSE(expected.empty());
    EXPECT_EQ(ColumnOf(totals, "count"), ColumnOf(expected, "Calls"));
    EXPECT_EQ(ColumnOf(totals, "sum_ns"), ColumnOf(expected, "TotalDurationNs"));
  }
}

}  // namespace
}  // namespace gputide::test
