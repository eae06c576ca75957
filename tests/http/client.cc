#include "tests/http/client.h"

#include <gtest/gtest.h>
#include <poll.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace gputide::test {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;

struct HttpClient::Parts {
  // Runs a read that was begun with Done() as its handler, which sets `error`.
  void Finish() {
    io.restart();
    io.run_for(std::chrono::minutes(2));
    if (!io.stopped()) throw std::runtime_error("the server sent nothing for two minutes");
  }
  auto Done() {
    return [this](beast::error_code result, size_t /*bytes*/) { error = result; };
  }

  std::string host;
  asio::io_context io;
  tcp::socket socket{io};
  beast::flat_buffer buffer;
  beast::websocket::stream<tcp::socket&, false> web_socket{socket};
  beast::error_code error;
};

std::ostream& operator<<(std::ostream& stream, const HttpAnswer& answer) {
  return stream << answer.status << ' ' << answer.body.substr(0, 500);
}

HttpClient::HttpClient(const std::string& url) : parts_(std::make_unique<Parts>()) {
  const size_t start = url.find("//") + 2;
  parts_->host = url.substr(start, url.find('/', start) - start);
  const size_t colon = host().rfind(':');
  const size_t brackets = host().starts_with('[') ? 1 : 0;
  parts_->socket.connect({asio::ip::make_address(host().substr(brackets, colon - 2 * brackets)),
                          static_cast<uint16_t>(std::stoi(host().substr(colon + 1)))});
  parts_->buffer.reserve(64 << 10);
}

HttpClient::~HttpClient() = default;

const std::string& HttpClient::host() const { return parts_->host; }

void HttpClient::Send(const std::string& request, const std::string& body, Fields fields) {
  fields.emplace("Host", host());
  if (!fields.contains("Transfer-Encoding")) {
    fields.emplace("Content-Length", std::to_string(body.size()));
  }
  std::string text = request + " HTTP/1.1\r\n";
  for (const auto& [name, value] : fields) text.append(name).append(": ").append(value) += "\r\n";
  SendBytes(text + "\r\n" + body);
}

void HttpClient::SendBytes(const std::string& bytes) {
  asio::write(parts_->socket, asio::buffer(bytes));
}

HttpAnswer HttpClient::Read(bool header_only) {
  beast::http::response_parser<beast::http::string_body> parser;
  parser.body_limit(1 << 30);
  parser.skip(header_only);
  beast::http::async_read(parts_->socket, parts_->buffer, parser, parts_->Done());
  parts_->Finish();
  if (parts_->error) throw beast::system_error(parts_->error);
  HttpAnswer answer{.status = parser.get().result_int(), .body = std::move(parser.get().body())};
  for (const auto& field : parser.get()) answer.fields[field.name_string()] = field.value();
  return answer;
}

HttpAnswer HttpClient::Ask(const std::string& request, const std::string& body, Fields fields) {
  Send(request, body, std::move(fields));
  return Read(request.starts_with("HEAD"));
}

bool HttpClient::Readable() {
  pollfd entry{.fd = parts_->socket.native_handle(), .events = POLLIN};
  return parts_->buffer.size() > 0 || poll(&entry, 1, 0) > 0;
}

std::string HttpClient::ReadToEnd() {
  std::string bytes = beast::buffers_to_string(parts_->buffer.data());
  parts_->buffer.clear();
  asio::async_read(parts_->socket, asio::dynamic_buffer(bytes), parts_->Done());
  parts_->Finish();
  return bytes;
}

unsigned HttpClient::Upgrade(const Fields& fields) {
  parts_->web_socket.set_option(
      beast::websocket::stream_base::decorator([&](beast::websocket::request_type& request) {
        for (const auto& [name, value] : fields) request.set(name, value);
      }));
  beast::websocket::response_type response;
  parts_->web_socket.async_handshake(response, host(), "/api/watch", [](beast::error_code) {});
  parts_->Finish();
  return response.result_int();
}

std::optional<pb::CaptureChange> HttpClient::NextChange() {
  beast::flat_buffer message;
  parts_->web_socket.async_read(message, parts_->Done());
  parts_->Finish();
  if (parts_->error) return std::nullopt;
  EXPECT_TRUE(parts_->web_socket.got_binary());
  pb::CaptureChange change;
  EXPECT_TRUE(change.ParseFromString(beast::buffers_to_string(message.data())));
  return change;
}

}  // namespace gputide::test
