#pragma once

#include <cstdint>
#include <vector>

#include "proto/ids.h"
#include "proto/query.pb.h"

namespace gputide::client {

struct Bucket {
  // Slices that start in it.
  uint32_t count = 0;
  int64_t busy_ns = 0;
  // Of those that start in it. Label 0 if none does.
  int64_t longest_dur_ns = 0;
  uint32_t longest_label = 0;

  bool empty() const { return count == 0 && busy_ns == 0; }
};

// Every bucket of a row of slices or busy time, exactly. The server sends only those that its wide
// slices do not explain.
std::vector<Bucket> AllBuckets(const pb::TimelineRow& row, int64_t bucket_ns);

// Where an offset into a row, which is on its host's clock, lies on the capture's.
int64_t TimeAt(const pb::TimelineRow& row, int64_t bucket_ns, int64_t offset_ns);

}  // namespace gputide::client
