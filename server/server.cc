#include "server/server.h"

#include <cstdlib>
#include <optional>

#include "server/data_dir.h"
#include "server/loopback.h"
#include "server/rpc/rpc_server.h"
#include "server/store/store.h"

namespace gputide::server {

// In the order of starting. They end in the opposite one.
struct Server::Parts {
  DataDir dir;
  std::unique_ptr<Store> store;
  std::unique_ptr<RpcServer> rpc;
  std::string address;
};

StatusOr<std::unique_ptr<Server>> Server::Start(const Options& options) {
  std::optional<ListenAddress> listen;
  if (!options.listen.empty()) {
    ASSIGN_OR_RETURN(listen, ParseLoopbackAddress(options.listen));
  }
  ASSIGN_OR_RETURN(DataDir opened, DataDir::Open(options.data_dir));
  auto parts = std::make_unique<Parts>(std::move(opened));
  const DataDir& dir = parts->dir;
  if (!dir.run.TryLock(LockFile::Mode::kExclusive)) {
    return Error(Code::kAlreadyExists, "another gputide process is serving {}", dir.path.string());
  }
  ASSIGN_OR_RETURN(parts->store, Store::Open(dir.StorePath()));
  ASSIGN_OR_RETURN(parts->rpc, RpcServer::Start(*parts->store, dir.SocketPath(),
                                                listen ? listen->ToString() : ""));
  if (listen) {
    listen->port = static_cast<uint16_t>(parts->rpc->tcp_port());
    parts->address = listen->ToString();
  }
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Server::~Server() = default;

Channel Server::Connect() const { return parts_->rpc->Connect(); }
const std::string& Server::address() const { return parts_->address; }

StatusOr<std::filesystem::path> DefaultDataDir() {
  const char* xdg = std::getenv("XDG_DATA_HOME");
  if (xdg != nullptr && *xdg == '/') return std::filesystem::path(xdg) / "gputide";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home != '\0') return std::filesystem::path(home) / ".local/share/gputide";
  return Invalid("HOME is not set; name a data folder with --data");
}

}  // namespace gputide::server
