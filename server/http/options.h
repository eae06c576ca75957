#pragma once

#include <filesystem>
#include <string>

#include "server/http/limits.h"

namespace gputide::server::http {

struct Options {
  // A numeric address. Port 0 takes a free one.
  std::string ip;
  uint16_t port = 0;
  // Where uploads wait for their import. The folder is the HTTP server's alone.
  std::filesystem::path upload_dir;
  // The gputide-agent that imports them, and its way to this server.
  std::filesystem::path agent_program;
  std::string ingest_address;
  Limits limits;
};

}  // namespace gputide::server::http
