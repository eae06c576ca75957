#include "server/query/queries.h"
#include "server/store/store.h"

namespace gputide::server {

Status Answer(const QueryContext& context, const pb::ListCapturesRequest& request,
              pb::ListCapturesResponse& response) {
  if (!request.capture().empty()) {
    ASSIGN_OR_RETURN(*response.add_captures(), context.store.Find(request.capture()));
    return Ok();
  }
  for (pb::Capture& capture : context.store.List()) *response.add_captures() = std::move(capture);
  return Ok();
}

Status Answer(const QueryContext& context, const pb::RenameCaptureRequest& request,
              pb::RenameCaptureResponse& /*response*/) {
  return context.store.Rename(request.capture(), request.name());
}

Status Answer(const QueryContext& context, const pb::DeleteCaptureRequest& request,
              pb::DeleteCaptureResponse& /*response*/) {
  return context.store.Delete(request.capture());
}

}  // namespace gputide::server
