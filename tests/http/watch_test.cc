#include <chrono>

#include "tests/http/fixture.h"

namespace gputide::test {
namespace {

class WatchTest : public HttpTest {
 protected:
  WatchTest() { EXPECT_EQ(watcher_.Upgrade(), 101); }

  // Returns how many messages it took.
  template <typename Condition>
  int AwaitChange(const std::string& id, Condition condition) {
    for (int count = 1;; ++count) {
      const pb::CaptureChange change = watcher_.NextChange().value();
      if (change.id() == id && condition(change)) return count;
    }
  }

  HttpClient watcher_{url_};
};

TEST_F(WatchTest, TellsOfEachStepInACapturesLife) {
  LiveCapture live(channel_, "run");
  AwaitChange(live.id(), [](auto& c) { return c.capture().state() == pb::Capture::RECORDING; });
  live.AddKernels(7);
  AwaitChange(live.id(), [](auto& c) { return c.capture().slices() == 7; });
  live.Close();
  AwaitChange(live.id(), [](auto& c) { return c.capture().state() == pb::Capture::COMPLETE; });
  EXPECT_EQ(Ask("POST /api/RenameCapture", R"({"capture": "run", "name": "new"})").status, 200);
  AwaitChange(live.id(), [](auto& c) { return c.capture().name() == "new"; });
  EXPECT_EQ(Ask("POST /api/DeleteCapture", R"({"capture": "new"})").status, 200);
  AwaitChange(live.id(), [](auto& c) { return !c.has_capture(); });
}

TEST_F(WatchTest, ManyBatchesAreCoalescedAndTheLastIsNotLost) {
  const auto start = std::chrono::steady_clock::now();
  LiveCapture live(channel_, "run");
  for (int i = 0; i < 100; ++i) live.AddKernels(1);
  const int messages = AwaitChange(live.id(), [](auto& c) { return c.capture().slices() == 100; });
  // A slower machine only loosens this.
  EXPECT_LE(messages,
            1 + (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(40));
}

TEST_F(WatchTest, WatchersComeAndGoWhileACaptureGrows) {
  LiveCapture live(channel_, "run");
  for (int i = 0; i < 30; ++i) {
    HttpClient other(url_);
    ASSERT_EQ(other.Upgrade(), 101);
    live.AddKernels(1);
  }
  AwaitChange(live.id(), [](auto& c) { return c.capture().slices() == 30; });
}

TEST_F(WatchTest, EndsWhenTheServerStops) {
  EXPECT_EQ(server_.Stop().exit_code, 0);
  EXPECT_FALSE(watcher_.NextChange());
}

TEST_F(WatchTest, PlainRequestIsToldToUseAWebSocket) {
  EXPECT_THAT(Ask("GET /api/watch"), IsHttpError(400, "INVALID_ARGUMENT", "WebSocket"));
}

}  // namespace
}  // namespace gputide::test
