#pragma once

#include <functional>
#include <memory>
#include <string>

#include "proto/ids.h"
#include "proto/ingest.pb.h"
#include "proto/query.pb.h"
#include "proto/status.h"

namespace grpc {
class Channel;
class Status;
}  // namespace grpc

// The calling end of both services. It keeps gRPC's headers, which are slow to compile, out of
// agent and client code.
namespace gputide {

// For whoever makes a channel or a server. gRPC would otherwise shut down with the last of them,
// and after a large message that can take ten seconds.
void KeepGrpcUntilExit();

Status FromGrpc(const grpc::Status& status);
grpc::Status ToGrpc(const Status& status);

// One Ingest.Connect call, for one thread. Destroying it cancels the call.
class IngestStream {
 public:
  virtual ~IngestStream() = default;
  // Both return the server's reason once it has ended the stream.
  virtual Status Write(const pb::AgentMessage& message) = 0;
  virtual StatusOr<pb::ServerMessage> Read() = 0;
};

// A connection to a server. Cheap to copy, and safe to share between threads.
class Channel {
 public:
  // `address` is HOST:PORT or unix:PATH. Connects at the first call.
  static Channel Dial(const std::string& address);
  Channel(std::shared_ptr<grpc::Channel> channel, std::string address)
      : channel_(std::move(channel)), address_(std::move(address)) {}

  // Calls the method of the Query service that takes this type of request:
  //   ASSIGN_OR_RETURN(auto totals, channel.Call<pb::TotalsResponse>(request));
  template <typename Response>
  StatusOr<Response> Call(const google::protobuf::Message& request) const {
    Response response;
    RETURN_IF_ERROR(Call(request, response));
    return response;
  }
  Status Call(const google::protobuf::Message& request, google::protobuf::Message& response) const;

  // An error from `on_rows` cancels the query.
  Status Sql(const pb::SqlRequest& request,
             const std::function<Status(const pb::SqlResponse&)>& on_rows) const;

  std::unique_ptr<IngestStream> Ingest() const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::string address_;
};

}  // namespace gputide
