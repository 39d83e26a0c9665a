#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace lifc::data {

/// Bytes read in order from a file, a gzip stream or a member of an archive.
class ByteSource {
 public:
  explicit ByteSource(std::string name) : name_(std::move(name)) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// What messages call it, already quoted.
  const std::string& name() const { return name_; }

  /// Fills `bytes`, except at the end, and returns the number read.
  virtual std::size_t read(std::span<char> bytes) = 0;
  /// Returns the total size. A compressed source avoids inflating itself to find out when its own
  /// record agrees with `expected`.
  virtual std::uint64_t size(std::uint64_t expected) = 0;
  /// Throws if the bytes given so far were damaged. A checksum covers the whole stream, so this
  /// may read to the end.
  virtual void finish() = 0;

  /// Fills `bytes` or throws.
  void read_exactly(std::span<char> bytes);
  /// Reads to the end and returns the number of bytes passed.
  std::uint64_t skip_rest();

 private:
  std::string name_;
};

/// An uncompressed file, which can also be read out of order.
class FileSource final : public ByteSource {
 public:
  FileSource(const std::filesystem::path& path, std::string name);
  ~FileSource() override;

  std::size_t read(std::span<char> bytes) override;
  std::uint64_t size(std::uint64_t /*expected*/) override { return size_; }
  void finish() override {}

  std::uint64_t size() const { return size_; }
  std::uint64_t position() const { return position_; }
  /// Fills `bytes` from `offset` or throws.
  void read_at(std::uint64_t offset, std::span<char> bytes) const;

 private:
  int descriptor_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

/// Deflate cannot shrink data further than this, so a larger declared size is a lie.
inline constexpr std::uint64_t max_deflate_ratio = 1032;

/// Opens a file, and inflates it if it is gzip.
std::unique_ptr<ByteSource> open_bytes(const std::filesystem::path& path);

/// Writes the rest of `source` to a file.
void save_rest(ByteSource& source, const std::filesystem::path& path);

/// Returns `source` if it is a plain file, and otherwise a nameless temporary file with the rest
/// of its bytes.
std::unique_ptr<FileSource> as_file(std::unique_ptr<ByteSource> source);

/// Throws the error for a file that is cut short or corrupt. `name` is already quoted.
[[noreturn]] void fail_as_damaged(std::string_view name, std::string_view cause);

}  // namespace lifc::data
