#pragma once

#include <cstdint>

#include "proto/ids.h"
#include "proto/model.pb.h"
#include "proto/status.h"
#include "proto/time_span.h"

namespace gputide {

inline constexpr int kMaxClockPoints = 100'000;

Status ValidateClockMap(const pb::ClockMap& map);

// Never decreases as `host_ns` rises. Results stay within the limits of time.
int64_t ToCaptureTime(const pb::ClockMap& map, int64_t host_ns);
// The first host time that maps to `capture_ns` or later.
int64_t ToHostTime(const pb::ClockMap& map, int64_t capture_ns);

// Holds every time that a time in `host` maps to.
Span ToCaptureSpan(const pb::ClockMap& map, Span host);
// Exactly the host times that map into `capture`.
Span ToHostSpan(const pb::ClockMap& map, Span capture);

inline Span FromProto(const pb::TimeSpan& span) { return {span.start_ns(), span.end_ns()}; }
inline pb::TimeSpan ToProto(Span span) {
  pb::TimeSpan message;
  message.set_start_ns(span.start_ns);
  message.set_end_ns(span.end_ns);
  return message;
}

}  // namespace gputide
