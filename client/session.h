#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "client/output/console.h"
#include "proto/rpc/channel.h"
#include "server/server.h"

namespace gputide::client {

// Where the captures are. At most one is set; neither means the default folder.
struct Location {
  std::string server;
  std::string data_dir;
};

// What a command runs with.
class Session {
 public:
  // An empty `flags` leaves the choice to the environment.
  Session(Location flags, Console& console);

  Console& console() { return console_; }
  // Empty if the captures are in a local folder.
  const std::string& server_address() const { return location_.server; }
  StatusOr<std::filesystem::path> DataDir() const;

  StatusOr<Channel> Connect();
  // An embedded server first finishes serving the commands that have joined it.
  void Close();

 private:
  Location location_;
  Console& console_;
  std::unique_ptr<server::LocalConnection> local_;
};

}  // namespace gputide::client
