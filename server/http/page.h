#pragma once

#include <string_view>

#include "server/http/reply.h"

namespace gputide::server::http {

// One of the page's files, which are built into the program, or status 304 if the browser has it.
Reply PageReply(std::string_view path, std::string_view if_none_match);

}  // namespace gputide::server::http
