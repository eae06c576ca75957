#include "client/commands.h"

namespace gputide::client {

Command RenameCommand() {
  auto request = std::make_shared<pb::RenameCaptureRequest>();
  return {.name = "rename",
          .summary = "Give a capture another name",
          .examples = {"rename train baseline"},
          .options = {Required(Text("CAPTURE", "", "Its name or id", *request->mutable_capture())),
                      Required(Text("NAME", "", "Its new name", *request->mutable_name()))},
          .run = [request](Session& session) -> Status {
            ASSIGN_OR_RETURN(const Channel channel, session.Connect());
            return channel.Call<pb::RenameCaptureResponse>(*request).status();
          }};
}

}  // namespace gputide::client
