#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Columns of unsigned integers, as blocks and tiles store them. docs/storage.md has the format.
namespace gputide {

// What a column is like, which decides how the writer packs it. Readers need not know.
enum class Packing : uint8_t {
  // Plain bits: the quickest to read.
  kBits,
  // Measurements: the low bits are noise and stay plain, the rest is compressed.
  kNoisy,
  // Few distinct values or repeating patterns: all is compressed.
  kRepetitive,
};

constexpr uint64_t ZigZag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t UnZigZag(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
}

class ColumnWriter {
 public:
  void Varint(uint64_t value);
  // Uses `values` as scratch space.
  void Column(std::span<uint64_t> values, Packing packing);
  void Compressed(std::string_view bytes);

  std::string Finish() && { return std::move(bytes_); }

 private:
  void PackBits(std::span<const uint64_t> values, int bits);

  std::string bytes_;
};

// Safe on any bytes. After the first fault every value read is arbitrary and ok() is false.
class ColumnReader {
 public:
  explicit ColumnReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t Varint();
  // Fills `values`, whose size must be the one that was written.
  void Column(std::span<uint64_t> values);
  void Compressed(std::span<char> bytes);

  bool ok() const { return ok_; }
  bool done() const { return ok_ && rest_.empty(); }

 private:
  std::string_view Take(uint64_t size);

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace gputide
