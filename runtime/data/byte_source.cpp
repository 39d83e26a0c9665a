#include "runtime/data/byte_source.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <optional>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/interrupt.h"

namespace lifc::data {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 16;

[[noreturn]] void fail_to_read(std::string_view name) {
  throw Error(fmt::format("cannot read {}: {}", name, std::strerror(errno)),
              "check the path and its permissions");
}

class GzipSource final : public ByteSource {
 public:
  explicit GzipSource(std::shared_ptr<const FileSource> file)
      : ByteSource(file->name()), file_(std::move(file)) {
    constexpr int gzip_only = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

  std::size_t read(std::span<char> bytes) override {
    std::size_t done = 0;
    while (done < bytes.size() && (in_member_ || start_member())) {
      refill();
      const std::size_t wanted = std::min(bytes.size() - done, buffer_bytes);
      stream_.next_out = reinterpret_cast<Bytef*>(bytes.data() + done);
      stream_.avail_out = static_cast<uInt>(wanted);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      done += wanted - stream_.avail_out;
      if (status == Z_STREAM_END) {
        in_member_ = false;
      } else if (status == Z_BUF_ERROR) {
        fail_as_damaged(name(), "its gzip stream is cut short");
      } else if (status != Z_OK) {
        fail_as_damaged(name(), fmt::format("its gzip stream is corrupt ({})",
                                            stream_.msg != nullptr ? stream_.msg : zError(status)));
      }
    }
    given_ += done;
    return done;
  }

  std::uint64_t size(std::uint64_t expected) override {
    // A gzip file ends with its last member's size, modulo 2^32.
    std::array<char, 4> trailer{};
    if (file_->size() >= trailer.size() && expected / max_deflate_ratio <= file_->size()) {
      file_->read_at(file_->size() - trailer.size(), trailer);
      std::uint32_t recorded = 0;
      for (std::size_t i = trailer.size(); i-- > 0;) {
        recorded = recorded << 8U | static_cast<unsigned char>(trailer[i]);
      }
      if (recorded == static_cast<std::uint32_t>(expected)) return assumed_size_.emplace(expected);
    }
    return GzipSource(file_).skip_rest();
  }

  void finish() override {
    skip_rest();
    if (given_ != assumed_size_.value_or(given_)) {
      fail_as_damaged(name(), "its gzip stream is not as long as its header declares");
    }
  }

 private:
  void refill() {
    if (stream_.avail_in > 0) return;
    const std::size_t count = std::min<std::uint64_t>(input_.size(), file_->size() - offset_);
    file_->read_at(offset_, {input_.data(), count});
    offset_ += count;
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(count);
  }

  /// Parallel compressors and `cat` put several members in one file, and zeros may pad it.
  bool start_member() {
    for (refill(); stream_.avail_in > 0 && *stream_.next_in == 0; refill()) {
      ++stream_.next_in;
      --stream_.avail_in;
    }
    in_member_ = stream_.avail_in > 0;
    if (in_member_) inflateReset(&stream_);
    return in_member_;
  }

  std::shared_ptr<const FileSource> file_;
  std::vector<char> input_ = std::vector<char>(buffer_bytes);
  std::uint64_t offset_ = 0;
  z_stream stream_{};
  bool in_member_ = false;
  std::uint64_t given_ = 0;
  std::optional<std::uint64_t> assumed_size_;
};

}  // namespace

void fail_as_damaged(std::string_view name, std::string_view cause) {
  throw Error(fmt::format("{} is damaged: {}", name, cause), "copy, download or save it again");
}

void ByteSource::read_exactly(std::span<char> bytes) {
  if (read(bytes) != bytes.size()) fail_as_damaged(name(), "it is cut short");
}

std::uint64_t ByteSource::skip_rest() {
  std::vector<char> buffer(buffer_bytes);
  std::uint64_t total = 0;
  while (const std::size_t count = read(buffer)) {
    throw_if_interrupted();
    total += count;
  }
  return total;
}

FileSource::FileSource(const std::filesystem::path& path, std::string name)
    : ByteSource(std::move(name)), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_to_read(this->name());
  struct stat status {};
  if (fstat(descriptor_, &status) == 0) size_ = static_cast<std::uint64_t>(status.st_size);
}

FileSource::~FileSource() { close(descriptor_); }

std::size_t FileSource::read(std::span<char> bytes) {
  const std::size_t count = std::min<std::uint64_t>(bytes.size(), size_ - position_);
  read_at(position_, bytes.first(count));
  position_ += count;
  return count;
}

void FileSource::read_at(std::uint64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_read(name());
    if (count == 0) fail_as_damaged(name(), "it is cut short");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

std::unique_ptr<ByteSource> open_bytes(const std::filesystem::path& path) {
  require_file(path);
  auto file = std::make_unique<FileSource>(path, file_label(path));
  std::array<char, 2> magic{};
  if (file->size() >= magic.size()) file->read_at(0, magic);
  if (magic == std::array{'\x1f', '\x8b'}) return std::make_unique<GzipSource>(std::move(file));
  return file;
}

void save_rest(ByteSource& source, const std::filesystem::path& path) {
  StagedFile copy(path);
  std::vector<char> buffer(buffer_bytes);
  while (const std::size_t count = source.read(buffer)) {
    throw_if_interrupted();
    copy.write({buffer.data(), count});
  }
  source.finish();
  copy.commit();
}

std::unique_ptr<FileSource> as_file(std::unique_ptr<ByteSource> source) {
  if (dynamic_cast<FileSource*>(source.get()) != nullptr) {
    return std::unique_ptr<FileSource>(static_cast<FileSource*>(source.release()));
  }
  const TemporaryDirectory directory;
  const std::filesystem::path path = directory.path() / "inflated";
  save_rest(*source, path);
  return std::make_unique<FileSource>(path, source->name());
}

}  // namespace lifc::data
