#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "proto/status.h"

namespace gputide::agent {

// Bytes that are appended and read back. They stay in memory while they are few, and then go to a
// file without a name, of which even a killed process leaves nothing. The first error sticks.
class ScratchFile {
 public:
  ScratchFile(std::filesystem::path folder, size_t memory_bytes)
      : folder_(std::move(folder)), memory_bytes_(memory_bytes) {}
  ~ScratchFile() { Clear(); }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  void Append(std::string_view bytes) {
    tail_.append(bytes);
    if (tail_.size() > memory_bytes_) WriteTail();
  }
  Status Read(uint64_t offset, std::span<char> out) const;
  void Clear();

  uint64_t size() const { return written_ + tail_.size(); }
  const Status& status() const { return status_; }

 private:
  void WriteTail();
  Status Write(std::string_view bytes);
  Status Create();
  Status Failure(int error) const;

  std::filesystem::path folder_;
  size_t memory_bytes_;
  int descriptor_ = -1;
  uint64_t written_ = 0;
  std::string tail_;
  Status status_;
};

// The bytes of a trivially copyable object.
template <typename T>
std::span<char> BytesOf(T& object) {
  return {reinterpret_cast<char*>(&object), sizeof object};
}
template <typename T>
std::string_view ViewOf(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

}  // namespace gputide::agent
