#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "server/server.h"

namespace gputide::server {
namespace {

Status Serve(Options options) {
  // Blocked before any thread starts, so that only sigwait() below sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  if (options.data_dir.empty()) {
    ASSIGN_OR_RETURN(options.data_dir, DefaultDataDir());
  }
  ASSIGN_OR_RETURN(const auto server, Server::Start(options));
  fmt::print("gRPC: {}\nHTTP: http://{}/\n", server->address(), server->http_address());
  std::fflush(stdout);
  int signal = 0;
  sigwait(&stop_signals, &signal);
  return Ok();
}

}  // namespace
}  // namespace gputide::server

int main(int argc, char** argv) try {
  gputide::server::Options options{.listen = "127.0.0.1:7420", .serve_http = true};
  CLI::App app("Stores GPU captures and answers queries about them.", "gputide-server");
  app.set_version_flag("--version", "gputide-server " GPUTIDE_VERSION);
  app.add_option("--data", options.data_dir, "The data folder (default: ~/.local/share/gputide)")
      ->type_name("DIR")
      ->envname("GPUTIDE_DATA");
  app.add_option("--listen", options.listen, "Where to serve gRPC, on loopback")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--http", options.http, "Where to serve the page and the HTTP API, on loopback")
      ->type_name("HOST:PORT")
      ->default_str(gputide::server::kDefaultHttpAddress);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const gputide::Status status = gputide::server::Serve(options);
  if (status.ok()) return 0;
  fmt::print(stderr, "gputide-server: {}\n", gputide::MessageOf(status));
  return absl::IsInvalidArgument(status) ? 2 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gputide-server: %s\n", error.what());
  return 1;
}
