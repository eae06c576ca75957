// What the property test's random captures do not cover.
#include "proto/clock_map.h"
#include "tests/server/rig.h"

namespace gputide::server {
namespace {

using testing::ElementsAre;

class Query : public testing::Test {
 protected:
  pb::TimelineRequest Timeline(int64_t from_ns, int64_t to_ns, uint32_t width) {
    pb::TimelineRequest request;
    request.set_capture("c");
    request.mutable_range()->set_from_ns(from_ns);
    request.mutable_range()->set_to_ns(to_ns);
    request.set_width(width);
    return request;
  }

  Rig rig_;
  std::unique_ptr<agent::Encoder> feed_ = rig_.Feed();
  TrackId track_ = AddGpuTrack(*feed_);
  ShapeId kernel_ = feed_->AddShape(pb::KERNEL, "k");
};

TEST_F(Query, LinksLeadBothWaysBetweenExactSlices) {
  const Slice parent{.start_ns = 0, .dur_ns = 50, .shape = kernel_};
  const Slice child{.start_ns = 0, .dur_ns = 20, .shape = kernel_};
  const Slice target{.start_ns = 70, .dur_ns = 5, .shape = kernel_};
  for (const Slice& slice : {parent, child, child, target}) feed_->AddSlice(track_, slice);
  pb::Link link;
  link.mutable_from()->set_track_id(Raw(track_));
  link.mutable_from()->set_dur_ns(20);
  link.mutable_to()->set_track_id(Raw(track_));
  link.mutable_to()->set_start_ns(70);
  link.mutable_to()->set_dur_ns(5);
  feed_->AddLink(link);
  Must(feed_->Flush());

  std::vector<std::string> related;
  for (const pb::Slice& slice : rig_.Slices()) {
    pb::SliceDetailsRequest request;
    request.set_capture("c");
    *request.mutable_id() = slice.id();
    const auto details = rig_.Ask<pb::SliceDetailsResponse>(request);
    for (const pb::RelatedSlice& other : details.related()) {
      related.push_back(fmt::format("lane {} {} lane {}", slice.id().lane(),
                                    pb::RelatedSlice::Relation_Name(other.relation()),
                                    other.slice().id().lane()));
    }
  }
  EXPECT_THAT(related, ElementsAre("lane 2 LINK_OUT lane 0", "lane 0 LINK_IN lane 2"));
}

TEST_F(Query, LossShowsInTheRangesThatItTouchesAndStretchesNothing) {
  feed_->AddSlice(track_, {.start_ns = 100, .dur_ns = 10, .shape = kernel_});
  pb::Loss loss;
  loss.set_reason(pb::OVERRUN);
  loss.set_count(5);
  *loss.mutable_span() = ToProto({500, 600});
  feed_->AddLoss(loss);
  feed_->AddSlice(track_, {.start_ns = 100, .dur_ns = -1, .shape = kernel_});
  Must(feed_->Flush());
  EXPECT_EQ(rig_.Ask<pb::TimelineResponse>(Timeline(0, 500, 10)).lost(), 1);
  const auto across = rig_.Ask<pb::TimelineResponse>(Timeline(0, 501, 10));
  EXPECT_EQ(across.lost(), 6);
  EXPECT_THAT(across.losses(0).advice(), testing::HasSubstr("faster"));
  EXPECT_EQ(rig_.Summary().gpus(0).lost(), 6);
  EXPECT_EQ(FromProto(rig_.Tracks().capture().span()), (Span{100, 110}));
}

TEST_F(Query, WorkPeriodsCountTheirActiveTimeCappedAtTheTimeThatPassed) {
  const ShapeId period = feed_->AddShape(pb::WORK_PERIOD, "period");
  feed_->AddSlice(track_, {.start_ns = 0, .dur_ns = 256, .value = 192, .shape = period});
  feed_->AddSlice(track_, {.start_ns = 128, .dur_ns = 256, .value = 128, .shape = period});
  Must(feed_->Flush());
  pb::TimelineRequest request = Timeline(0, 384, 3);
  request.add_track_ids(rig_.Tracks().tracks(0).track().id());
  EXPECT_THAT(rig_.Ask<pb::TimelineResponse>(request).rows(0).buckets().busy_ns(),
              ElementsAre(96, 128, 64));
  EXPECT_EQ(rig_.Summary().gpus(0).busy_ns(), 288);

  feed_->AddSlice(track_, {.start_ns = 1000, .dur_ns = 7, .shape = kernel_});
  Must(feed_->Flush());
  EXPECT_EQ(rig_.Summary().gpus(0).busy_ns(), 7);
}

TEST_F(Query, ExtremeTimesAndRangesStayExact) {
  for (const int64_t start_ns : {-kMaxTimeNs + 1, kMaxTimeNs - 11}) {
    feed_->AddSlice(track_, {.start_ns = start_ns, .dur_ns = 10, .shape = kernel_});
  }
  Must(feed_->Flush());
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  const auto answer = rig_.Ask<pb::TimelineResponse>(Timeline(-kLargest - 1, kLargest, 1));
  EXPECT_THAT(answer.rows(0).buckets().busy_ns(), ElementsAre(10, 10));
  EXPECT_EQ(rig_.Summary().gpus(0).span_ns(), kLargest - 1);
}

TEST_F(Query, BadRequestsNameTheirFault) {
  Must(feed_->Flush());
  EXPECT_THAT(rig_.Try<pb::TimelineResponse>(Timeline(0, 10, 0)),
              FailsWith("width must be 1 to 16384"));
  EXPECT_THAT(rig_.Try<pb::TimelineResponse>(Timeline(10, 0, 1)), FailsWith("before it starts"));
  pb::TimelineRequest request = Timeline(0, 10, 1);
  request.add_track_ids(99);
  EXPECT_THAT(rig_.Try<pb::TimelineResponse>(request), FailsWith("no track 99"));
  request.set_capture("other");
  EXPECT_THAT(rig_.Try<pb::TimelineResponse>(request), FailsWith("no capture 'other'"));
}

TEST_F(Query, CancelledQueryStops) {
  feed_->AddSlice(track_, {.start_ns = 1, .dur_ns = 1, .shape = kernel_});
  Must(feed_->Flush());
  pb::TimelineResponse response;
  EXPECT_THAT(Answer({rig_.store(), [] { return true; }}, Timeline(0, 10, 1), response),
              FailsWith("cancelled"));
  EXPECT_EQ(rig_.Slices().size(), 1);
}

}  // namespace
}  // namespace gputide::server
