#include "client/commands.h"

namespace gputide::client {
namespace {

// Tries every capture, and reports each failure.
Status RunRm(const std::vector<std::string>& captures, Session& session) {
  ASSIGN_OR_RETURN(const Channel channel, session.Connect());
  Status last_failure;
  for (const std::string& capture : captures) {
    pb::DeleteCaptureRequest request;
    request.set_capture(capture);
    const Status status = channel.Call<pb::DeleteCaptureResponse>(request).status();
    if (status.ok()) continue;
    if (!last_failure.ok()) session.console().Note("gputide: " + MessageOf(last_failure));
    last_failure = status;
  }
  return last_failure;
}

}  // namespace

Command RmCommand() {
  auto captures = std::make_shared<std::vector<std::string>>();
  return {.name = "rm",
          .summary = "Delete captures",
          .examples = {"rm train"},
          .options = {Required(Texts("CAPTURE", "", "Names or ids", *captures))},
          .activity = "deleting",
          .run = [captures](Session& session) { return RunRm(*captures, session); }};
}

}  // namespace gputide::client
