#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "server/http/site.h"

namespace gputide::server::http {

// Answers one connection's requests, until either side ends it.
asio::awaitable<void> ServeConnection(Site& site, asio::ip::tcp::socket socket);

}  // namespace gputide::server::http
