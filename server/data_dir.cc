#include "server/data_dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>

#include "server/store/store.h"

namespace gputide::server {
namespace {

int Operation(LockFile::Mode mode) { return mode == LockFile::Mode::kShared ? LOCK_SH : LOCK_EX; }

}  // namespace

StatusOr<LockFile> LockFile::Open(const std::filesystem::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor >= 0) return LockFile(descriptor);
  return Error(Code::kFailedPrecondition, "cannot open {}: {}", path.string(),
               std::strerror(errno));
}

LockFile::~LockFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool LockFile::TryLock(Mode mode) const {
  return flock(descriptor_, Operation(mode) | LOCK_NB) == 0;
}

void LockFile::Lock(Mode mode) const {
  while (flock(descriptor_, Operation(mode)) != 0 && errno == EINTR) {
  }
}

void LockFile::Unlock() const { flock(descriptor_, LOCK_UN); }

StatusOr<DataDir> DataDir::Open(const std::filesystem::path& path) {
  if (path.empty()) return Invalid("the data folder's path is empty");
  RETURN_IF_ERROR(MakePrivateDir(path / "run"));
  ASSIGN_OR_RETURN(LockFile run, LockFile::Open(path / "run", O_RDONLY | O_DIRECTORY));
  ASSIGN_OR_RETURN(LockFile guests, LockFile::Open(path / "run/guests", O_RDWR | O_CREAT));
  return DataDir{path, std::move(run), std::move(guests)};
}

std::string DataDir::SocketPath() const {
  return fmt::format("/proc/{}/fd/{}/socket", getpid(), run.descriptor());
}

}  // namespace gputide::server
