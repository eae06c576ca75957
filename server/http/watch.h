#pragma once

#include <optional>

#include "server/http/exchange.h"

namespace gputide::server::http {

// GET /api/watch: turns the connection into a WebSocket, and sends a CaptureChange for each capture
// that changes. Gives a reply only if the request is no WebSocket handshake.
asio::awaitable<std::optional<Reply>> ServeWatch(Site& site, Exchange& exchange);

}  // namespace gputide::server::http
