#pragma once

#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>

#include "proto/http.pb.h"
#include "proto/ids.h"

// HTTP and WebSocket clients on real sockets. A call that waits for two minutes throws.
namespace gputide::test {

using Fields = std::map<std::string, std::string>;

struct HttpAnswer {
  unsigned status = 0;
  Fields fields;
  std::string body;
};

std::ostream& operator<<(std::ostream& stream, const HttpAnswer& answer);

// One connection.
class HttpClient {
 public:
  // `url` is "http://HOST:PORT/".
  explicit HttpClient(const std::string& url);
  ~HttpClient();

  // "HOST:PORT".
  const std::string& host() const;

  // `request` is a method and a target: "GET /". Host and Content-Length are set unless given.
  void Send(const std::string& request, const std::string& body = {}, Fields fields = {});
  void SendBytes(const std::string& bytes);
  HttpAnswer Read(bool header_only = false);
  HttpAnswer Ask(const std::string& request, const std::string& body = {}, Fields fields = {});

  // Whether bytes, or the end, wait to be read.
  bool Readable();
  // Reads until the server ends the connection.
  std::string ReadToEnd();

  // Returns the status. After 101, the connection is a WebSocket.
  unsigned Upgrade(const Fields& fields = {});
  // Absent once the WebSocket has ended.
  std::optional<pb::CaptureChange> NextChange();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gputide::test
