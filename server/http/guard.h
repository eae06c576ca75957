#pragma once

#include <optional>
#include <string_view>

#include "proto/status.h"

namespace gputide::server::http {

// Keeps other web sites away from a server on loopback. A site that points its own name at
// 127.0.0.1 gives itself away by `Host`; one that sends the browser here, by `Origin`. Any port
// passes, since a tunnel may have its own.
Status CheckHostAndOrigin(std::string_view host, std::optional<std::string_view> origin);

}  // namespace gputide::server::http
