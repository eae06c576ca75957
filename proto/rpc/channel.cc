#include "proto/rpc/channel.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "proto/ingest.grpc.pb.h"
#include "proto/query.grpc.pb.h"

namespace gputide {
namespace {

using google::protobuf::Message;

constexpr std::chrono::milliseconds kRetryDelay(100);

Status Explain(const grpc::Status& status, const std::string& address) {
  if (status.error_code() != grpc::StatusCode::UNAVAILABLE) return FromGrpc(status);
  return Error(Code::kUnavailable, "cannot reach the server at {}; is it running? ({})", address,
               status.error_message());
}

// Now and then gRPC 1.51 gives up a connection to a listening port at once, with a stray errno such
// as ENOENT. This gives it time for another attempt.
void AwaitConnection(grpc::Channel& channel) {
  using Clock = std::chrono::system_clock;
  auto deadline = Clock::time_point::max();
  for (auto state = channel.GetState(/*try_to_connect=*/true); state != GRPC_CHANNEL_READY;
       state = channel.GetState(/*try_to_connect=*/true)) {
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE)
      deadline = std::min(deadline, Clock::now() + 4 * kRetryDelay);
    if (!channel.WaitForStateChange(state, deadline)) return;
  }
}

class GrpcIngestStream final : public IngestStream {
 public:
  GrpcIngestStream(const std::shared_ptr<grpc::Channel>& channel, std::string address)
      : address_(std::move(address)), stub_(channel), stream_(stub_.Connect(&context_)) {}

  ~GrpcIngestStream() override {
    context_.TryCancel();
    End().IgnoreError();
  }

  Status Write(const pb::AgentMessage& message) override {
    return ended_.ok() && stream_->Write(message) ? Ok() : End();
  }

  StatusOr<pb::ServerMessage> Read() override {
    pb::ServerMessage message;
    if (ended_.ok() && stream_->Read(&message)) return message;
    return End();
  }

 private:
  Status End() {
    if (!ended_.ok()) return ended_;
    // The status arrives only behind the answers that are still unread.
    for (pb::ServerMessage unread; stream_->Read(&unread);) {
    }
    ended_ = Explain(stream_->Finish(), address_);
    if (ended_.ok()) ended_ = Error(Code::kUnavailable, "the server ended the stream");
    return ended_;
  }

  std::string address_;
  pb::Ingest::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<pb::AgentMessage, pb::ServerMessage>> stream_;
  Status ended_;
};

}  // namespace

void KeepGrpcUntilExit() { grpc_init(); }

// The two libraries number their codes alike.
Status FromGrpc(const grpc::Status& status) {
  return {static_cast<Code>(status.error_code()), status.error_message()};
}

grpc::Status ToGrpc(const Status& status) {
  // The message travels in a header, and gRPC drops a call whose headers pass 8 KB.
  constexpr size_t kMaxMessageBytes = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          MessageOf(status).substr(0, kMaxMessageBytes)};
}

Channel Channel::Dial(const std::string& address) {
  KeepGrpcUntilExit();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Traces must not pass through whatever proxy the environment names for the web.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kRetryDelay.count());
  return {grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments),
          address};
}

Status Channel::Call(const Message& request, Message& response) const {
  const auto* service = pb::Range::descriptor()->file()->FindServiceByName("Query");
  for (int i = 0; i < service->method_count(); ++i) {
    const auto* method = service->method(i);
    if (method->input_type() != request.GetDescriptor() ||
        method->output_type() != response.GetDescriptor()) {
      continue;
    }
    AwaitConnection(*channel_);
    grpc::ClientContext context;
    grpc::CompletionQueue queue;
    grpc::Status status;
    const std::string path = fmt::format("/{}/{}", service->full_name(), method->name());
    const auto call = grpc::TemplatedGenericStub<Message, Message>(channel_).PrepareUnaryCall(
        &context, path, request, &queue);
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool finished = false;
    queue.Next(&tag, &finished);
    return Explain(status, address_);
  }
  return Error(Code::kInternal, "no query answers {} with {}", request.GetTypeName(),
               response.GetTypeName());
}

Status Channel::Sql(const pb::SqlRequest& request,
                    const std::function<Status(const pb::SqlResponse&)>& on_rows) const {
  AwaitConnection(*channel_);
  grpc::ClientContext context;
  pb::Query::Stub stub(channel_);
  const auto reader = stub.Sql(&context, request);
  Status status;
  for (pb::SqlResponse response; reader->Read(&response);) {
    if (status.ok()) status = on_rows(response);
    if (!status.ok()) context.TryCancel();
  }
  status.Update(Explain(reader->Finish(), address_));
  return status;
}

std::unique_ptr<IngestStream> Channel::Ingest() const {
  AwaitConnection(*channel_);
  return std::make_unique<GrpcIngestStream>(channel_, address_);
}

}  // namespace gputide
