#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proto/status.h"
#include "server/http/options.h"

namespace gputide::server::http {

// Makes the folder, without whatever a killed server left in it.
Status PrepareUploadDir(const std::filesystem::path& folder);

// One trace on its way from a request's body through a scratch file to gputide-agent, which keeps
// parsers out of the server's process. Every call may block. Destroying it removes the file and
// ends the agent, whose unfinished capture the server then deletes.
class Upload {
 public:
  // `target` is /api/import?file=<file name>[&name=<capture name>].
  static StatusOr<std::unique_ptr<Upload>> Begin(const Options& options, std::string_view target,
                                                 uint64_t declared_bytes);
  ~Upload();
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  Status Append(std::string_view bytes);
  Status StartImport();
  // The next lines of JSON. Absent after the last, or once `abandoned` is true.
  std::optional<std::string> NextLines(const std::function<bool()>& abandoned);

 private:
  explicit Upload(const Options& options) : options_(options) {}

  Status ReadQuery(std::string_view target);
  Status WriteError() const;
  std::optional<std::string> ReapAgent();

  const Options& options_;
  std::string file_name_;
  std::string capture_name_;
  std::string scratch_path_;
  int scratch_ = -1;
  pid_t agent_ = 0;
  int agent_output_ = -1;
  std::string partial_line_;
  bool told_outcome_ = false;
};

}  // namespace gputide::server::http
