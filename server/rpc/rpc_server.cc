#include "server/rpc/rpc_server.h"

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>

#include "proto/limits.h"
#include "proto/query.grpc.pb.h"
#include "server/ingest/ingest_session.h"
#include "server/ingest/message_parser.h"
#include "server/query/queries.h"

namespace gputide::server {
namespace {

// Registered as generated code would, but for raw bytes: gRPC's own parsing has no limit on memory,
// and reports a malformed message as the stream's end.
class IngestService final : public grpc::Service {
 public:
  explicit IngestService(Store& store) : writers_(store) {
    namespace internal = grpc::internal;
    AddMethod(new internal::RpcServiceMethod(
        "/gputide.v1.Ingest/Connect", internal::RpcMethod::BIDI_STREAMING,
        new internal::BidiStreamingHandler<IngestService, grpc::ByteBuffer, pb::ServerMessage>(
            [](IngestService* self, grpc::ServerContext* /*context*/, Stream* stream) {
              return ToGrpc(self->Serve(*stream));
            },
            this)));
  }

 private:
  using Stream = grpc::ServerReaderWriter<pb::ServerMessage, grpc::ByteBuffer>;

  Status Serve(Stream& stream) {
    IngestSession session(writers_);
    for (grpc::ByteBuffer buffer; stream.Read(&buffer);) {
      grpc::Slice bytes;
      RETURN_IF_ERROR(FromGrpc(buffer.DumpToSingleSlice(&bytes)));
      buffer.Clear();
      ASSIGN_OR_RETURN(
          const pb::AgentMessage message,
          ParseAgentMessage({reinterpret_cast<const char*>(bytes.begin()), bytes.size()}));
      ASSIGN_OR_RETURN(const pb::ServerMessage answer, session.Handle(message));
      stream.Write(answer);
    }
    return Ok();
  }

  Writers writers_;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GPUTIDE_QUERY(Name)                                                         \
  grpc::Status Name(grpc::ServerContext* context, const pb::Name##Request* request, \
                    pb::Name##Response* response) override {                        \
    return ToGrpc(Answer(ContextOf(context), *request, *response));                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

class QueryService final : public pb::Query::Service {
 public:
  QueryService(Store& store, PageStarter serve_page)
      : store_(store), serve_page_(std::move(serve_page)) {}

  GPUTIDE_QUERY(ListCaptures)
  GPUTIDE_QUERY(RenameCapture)
  GPUTIDE_QUERY(DeleteCapture)
  GPUTIDE_QUERY(ListTracks)
  GPUTIDE_QUERY(Timeline)
  GPUTIDE_QUERY(ListSlices)
  GPUTIDE_QUERY(FindSlice)
  GPUTIDE_QUERY(SliceDetails)
  GPUTIDE_QUERY(Totals)
  GPUTIDE_QUERY(Summary)

  grpc::Status Sql(grpc::ServerContext* context, const pb::SqlRequest* request,
                   grpc::ServerWriter<pb::SqlResponse>* writer) override {
    return ToGrpc(Answer(ContextOf(context), *request, [&](const pb::SqlResponse& part) {
      return writer->Write(part) ? Ok() : Error(Code::kCancelled, "the client has gone");
    }));
  }

  grpc::Status ServePage(grpc::ServerContext* /*context*/, const pb::ServePageRequest* request,
                         pb::ServePageResponse* response) override {
    const auto served = serve_page_(request->address());
    if (served.ok()) *response = *served;
    return ToGrpc(served.status());
  }

 private:
  QueryContext ContextOf(grpc::ServerContext* context) const {
    // Asking gRPC polls its sockets, which is too dear to do for every block.
    using Clock = std::chrono::steady_clock;
    constexpr auto kInterval = std::chrono::milliseconds(20);
    return {store_,
            [context, kInterval, cancelled = false, next = Clock::now() + kInterval]() mutable {
              if (!cancelled && Clock::now() >= next) {
                cancelled = context->IsCancelled();
                next = Clock::now() + kInterval;
              }
              return cancelled;
            }};
  }

  Store& store_;
  PageStarter serve_page_;
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(Store& store, const std::string& socket_path, const std::string& tcp,
             const PageStarter& serve_page)
      : ingest_(store), query_(store, serve_page) {
    KeepGrpcUntilExit();
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + socket_path, grpc::InsecureServerCredentials());
    if (!tcp.empty()) builder.AddListeningPort(tcp, grpc::InsecureServerCredentials(), &tcp_port_);
    // By default two servers would share a port, and each get some of the other's clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(kMaxBatchBytes);
    builder.RegisterService(&ingest_);
    builder.RegisterService(&query_);
    server_ = builder.BuildAndStart();
  }

  ~GrpcServer() override {
    if (started()) server_->Shutdown(std::chrono::system_clock::now());
  }

  bool started() const { return server_ != nullptr; }
  int tcp_port() const override { return tcp_port_; }

 private:
  IngestService ingest_;
  QueryService query_;
  int tcp_port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(Store& store, const std::string& socket_path,
                                                      const std::string& tcp,
                                                      const PageStarter& serve_page) {
  auto server = std::make_unique<GrpcServer>(store, socket_path, tcp, serve_page);
  if (server->started()) return server;
  return Error(Code::kFailedPrecondition, "cannot listen on {}; is another program using it?",
               tcp.empty() ? "the data folder's socket" : tcp);
}

}  // namespace gputide::server
