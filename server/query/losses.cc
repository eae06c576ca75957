#include "server/query/losses.h"

#include "proto/clock_map.h"

namespace gputide::server {
namespace {

// Visits (host, count, stored body) for each loss that touches the span.
template <typename Visit>
void ForEachRow(CaptureFile& file, Span span, Visit visit) {
  for (Rows rows = file.db().Query("SELECT host, start_ns, end_ns, count, body FROM losses");
       rows.Next();) {
    const pb::Host& host = file.layout().host(static_cast<uint32_t>(rows.Int(0)));
    if (ToCaptureSpan(host.clock_map(), {rows.Int(1), rows.Int(2)}).Touches(span)) {
      visit(host, static_cast<uint64_t>(rows.Int(3)), rows.Bytes(4));
    }
  }
}

pb::Loss ParseLoss(const pb::Host& host, std::string_view body) {
  pb::Loss loss;
  loss.ParseFromArray(body.data(), static_cast<int>(body.size()));
  loss.set_advice(std::string(LossAdvice(loss.reason())));
  if (loss.has_span()) {
    *loss.mutable_span() = ToProto({ToCaptureTime(host.clock_map(), loss.span().start_ns()),
                                    ToCaptureTime(host.clock_map(), loss.span().end_ns())});
  }
  return loss;
}

}  // namespace

void ForEachLoss(CaptureFile& file, Span span, const std::function<void(pb::Loss)>& visit) {
  ForEachRow(file, span, [&](const pb::Host& host, uint64_t /*count*/, std::string_view body) {
    visit(ParseLoss(host, body));
  });
}

uint64_t CountLost(CaptureFile& file, Span span,
                   google::protobuf::RepeatedPtrField<pb::Loss>* list) {
  constexpr int kMostListed = 1000;
  uint64_t lost = 0;
  ForEachRow(file, span, [&](const pb::Host& host, uint64_t count, std::string_view body) {
    lost += count;
    if (list != nullptr && list->size() < kMostListed) list->Add(ParseLoss(host, body));
  });
  return lost;
}

}  // namespace gputide::server
