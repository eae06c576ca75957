#include "agent/tracking/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace gputide::agent {

Status ScratchFile::Read(uint64_t offset, std::span<char> out) const {
  RETURN_IF_ERROR(status_);
  while (offset < written_ && !out.empty()) {
    const size_t wanted = std::min<uint64_t>(out.size(), written_ - offset);
    const ssize_t bytes = TEMP_FAILURE_RETRY(pread(descriptor_, out.data(), wanted, offset));
    if (bytes <= 0) return Failure(bytes == 0 ? EIO : errno);
    offset += bytes;
    out = out.subspan(bytes);
  }
  if (!out.empty()) tail_.copy(out.data(), out.size(), offset - written_);
  return Ok();
}

void ScratchFile::Clear() {
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = -1;
  written_ = 0;
  tail_.clear();
  tail_.shrink_to_fit();
}

void ScratchFile::WriteTail() {
  if (status_.ok()) status_ = Write(tail_);
  written_ += tail_.size();
  tail_.clear();
}

Status ScratchFile::Write(std::string_view bytes) {
  if (descriptor_ < 0) RETURN_IF_ERROR(Create());
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) return Failure(errno);
    bytes.remove_prefix(written);
  }
  return Ok();
}

// Not O_TMPFILE, which network file systems lack.
Status ScratchFile::Create() {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) return Failure(error.value());
  std::string path = folder_ / "gputide-scratch-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) return Failure(errno);
  unlink(path.c_str());
  return Ok();
}

Status ScratchFile::Failure(int error) const {
  return Error(Code::kResourceExhausted, "a large trace needs scratch space in {}: {}",
               folder_.string(), std::generic_category().message(error));
}

}  // namespace gputide::agent
