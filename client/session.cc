#include "client/session.h"

#include "client/output/variable.h"

namespace gputide::client {

Session::Session(Location flags, Console& console)
    : location_(std::move(flags)), console_(console) {
  if (!location_.server.empty() || !location_.data_dir.empty()) return;
  location_.server = Variable("GPUTIDE_SERVER");
  if (location_.server.empty()) location_.data_dir = Variable("GPUTIDE_DATA");
}

StatusOr<std::filesystem::path> Session::DataDir() const {
  if (location_.data_dir.empty()) return server::DefaultDataDir();
  return std::filesystem::path(location_.data_dir);
}

StatusOr<Channel> Session::Connect() {
  if (!location_.server.empty()) return Channel::Dial(location_.server);
  if (!local_) {
    ASSIGN_OR_RETURN(const auto data_dir, DataDir());
    ASSIGN_OR_RETURN(local_, server::LocalConnection::Open({.data_dir = data_dir}));
  }
  return local_->channel();
}

void Session::Close() {
  if (!local_) return;
  console_.StartProgress("closing the data folder, once no other command uses it");
  local_.reset();
}

}  // namespace gputide::client
