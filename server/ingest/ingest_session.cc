#include "server/ingest/ingest_session.h"

#include "server/ingest/capture_writer.h"

namespace gputide::server {
namespace {

// Room for the batch being stored and the next few, so that the server never waits for the wire.
constexpr uint64_t kWindowBytes = 8 << 20;
constexpr size_t kMaxOpenCaptures = 16;

}  // namespace

StatusOr<std::shared_ptr<CaptureWriter>> Writers::Of(const std::string& capture_id) {
  const std::lock_guard lock(mutex_);
  absl::erase_if(writers_, [](const auto& entry) { return entry.second.expired(); });
  if (auto writer = writers_[capture_id].lock()) return writer;
  ASSIGN_OR_RETURN(auto file, store_.OpenForWriting(capture_id));
  auto writer = std::make_shared<CaptureWriter>(store_, capture_id, std::move(file));
  writers_[capture_id] = writer;
  return writer;
}

IngestSession::~IngestSession() {
  // Nobody is left to tell of a failure. The next start deletes an import, and tiles can wait.
  for (const auto& [id, capture] : open_) {
    if (capture.is_import) {
      writers_.store().Delete(id).IgnoreError();
    } else if (capture.writer.use_count() == 1) {
      capture.writer->Settle(/*complete=*/false).IgnoreError();
    }
  }
}

StatusOr<pb::ServerMessage> IngestSession::Handle(const pb::AgentMessage& message) {
  if (message.has_hello() == greeted_) return Invalid("a stream must begin with its only hello");
  pb::ServerMessage answer;
  switch (message.message_case()) {
    case pb::AgentMessage::kHello:
      if (message.hello().block_format() > kBlockFormat) {
        return Error(
            Code::kFailedPrecondition,
            "the agent writes block format {}, and this server reads {}; upgrade the server",
            message.hello().block_format(), kBlockFormat);
      }
      greeted_ = true;
      answer.mutable_welcome()->set_window_bytes(kWindowBytes);
      return answer;
    case pb::AgentMessage::kOpenCapture: {
      ASSIGN_OR_RETURN(*answer.mutable_capture(), Open(message.open_capture()));
      return answer;
    }
    case pb::AgentMessage::kBatch: {
      ASSIGN_OR_RETURN(CaptureWriter * writer, WriterOf(message.batch().capture_id()));
      RETURN_IF_ERROR(writer->Write(message.batch()));
      answer.mutable_ack()->set_feed(message.batch().feed());
      answer.mutable_ack()->set_sequence(message.batch().sequence());
      return answer;
    }
    case pb::AgentMessage::kCloseCapture: {
      ASSIGN_OR_RETURN(CaptureWriter * writer, WriterOf(message.close_capture().capture_id()));
      ASSIGN_OR_RETURN(*answer.mutable_capture(), writer->Settle(/*complete=*/true));
      open_.erase(message.close_capture().capture_id());
      return answer;
    }
    default:
      return Invalid("the agent sent a message that this server does not know");
  }
}

StatusOr<pb::Capture> IngestSession::Open(const pb::OpenCapture& request) {
  if (!pb::OpenCapture::Mode_IsValid(request.mode()))
    return Invalid("unknown mode of opening a capture");
  if (open_.size() == kMaxOpenCaptures) {
    return Invalid("a stream may have at most {} captures open", kMaxOpenCaptures);
  }
  ASSIGN_OR_RETURN(pb::Capture capture, writers_.store().FindOrCreate(request));
  OpenCapture& open = open_[capture.id()];
  open.is_import = capture.state() == pb::Capture::IMPORTING;
  ASSIGN_OR_RETURN(open.writer, writers_.Of(capture.id()));
  return capture;
}

StatusOr<CaptureWriter*> IngestSession::WriterOf(const std::string& capture_id) {
  const auto found = open_.find(capture_id);
  if (found == open_.end()) return Invalid("this stream has not opened that capture");
  return found->second.writer.get();
}

}  // namespace gputide::server
