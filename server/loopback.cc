#include "server/loopback.h"

#include <absl/strings/numbers.h>

#include <boost/asio/ip/address.hpp>
#include <limits>

namespace gputide::server {

std::string ListenAddress::ToString() const {
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port)
                                           : fmt::format("[{}]:{}", ip, port);
}

StatusOr<ListenAddress> ParseLoopbackAddress(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > std::numeric_limits<uint16_t>::max()) {
    return Invalid("'{}' is not HOST:PORT", text);
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  boost::system::error_code error;
  const auto ip = boost::asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error || !ip.is_loopback()) {
    return Invalid(
        "cannot listen on '{}': the server has no credentials, so it listens on loopback only; "
        "use 127.0.0.1, and an ssh tunnel from other machines",
        text);
  }
  return ListenAddress{ip.to_string(), static_cast<uint16_t>(port)};
}

}  // namespace gputide::server
