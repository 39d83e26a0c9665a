#include "runtime/base/files.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path) {
  throw Error(fmt::format("cannot write {}: {}", quote(path.string()), std::strerror(errno)),
              "choose a place in an existing, writable folder with free space");
}

/// Calls `create` with hidden names beside `neighbour` until it makes a new entry.
template <class Create>
fs::path create_beside(const fs::path& neighbour, Create create) {
  static std::atomic<unsigned> counter{0};
  while (true) {
    fs::path path = neighbour.parent_path() / fmt::format(".lifc-{}-{}", getpid(), counter++);
    if (create(path)) return path;
    if (errno != EEXIST) fail_to_write(neighbour);
  }
}

fs::path system_temporary_directory() {
  std::error_code error;
  const fs::path path = fs::temp_directory_path(error);
  return error ? fs::path("/tmp") : path;
}

}  // namespace

std::string file_label(const std::filesystem::path& path) {
  // The kernel shows such a file as a link to "/memfd:NAME (deleted)".
  constexpr std::string_view before = "/memfd:";
  constexpr std::string_view after = " (deleted)";
  std::error_code ignored;
  const std::string link = std::filesystem::read_symlink(path, ignored);
  if (!link.ends_with(after)) return quote(path.string());
  if (!link.starts_with(before)) return "the data";
  return printable(link.substr(before.size(), link.size() - before.size() - after.size()));
}

MemoryFile::MemoryFile(const std::string& name, std::string_view bytes)
    : descriptor_(memfd_create(name.c_str(), MFD_CLOEXEC)) {
  if (descriptor_ >= 0 &&
      std::ofstream(path(), std::ios::binary).write(bytes.data(), std::ssize(bytes)).flush())
    return;
  close(descriptor_);
  throw Error("cannot hold " + name + " in memory", "free some, and check that /proc is mounted");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::filesystem::path MemoryFile::path() const {
  return std::filesystem::canonical("/proc/self") / "fd" / std::to_string(descriptor_);
}

void require_file(const fs::path& path) {
  const std::string name = quote(path.string());
  if (access(path.c_str(), R_OK) != 0) {
    throw Error(fmt::format("cannot read {}: {}", name, std::strerror(errno)),
                errno == ENOENT ? "check the path" : "check the path and its permissions");
  }
  if (fs::is_directory(path)) {
    throw Error(fmt::format("{} is a directory, not a file", name), "name a file");
  }
  if (!fs::is_regular_file(path)) {
    throw Error(fmt::format("{} is not a regular file", name), "save its content to a file first");
  }
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  require_file(path);
  const std::uintmax_t size = fs::file_size(path);
  if (size > max_bytes) {
    throw Error(
        fmt::format("{} has {} bytes; the limit is {}", quote(path.string()), size, max_bytes),
        "check that this is the right file");
  }
  std::string bytes(size, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw Error(fmt::format("cannot read all of {}", quote(path.string())),
                "check that nothing else is writing it");
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  StagedFile file(path);
  file.write(bytes);
  file.commit();
}

StagedFile::StagedFile(const fs::path& destination) : destination_(destination) {
  std::error_code error;
  if (fs::exists(destination, error)) {
    // Renaming onto a device or a link would replace it rather than write through it.
    if (!fs::is_regular_file(destination)) {
      throw Error(fmt::format("cannot write {}: it exists and is not a regular file",
                              quote(destination.string())),
                  "name a file");
    }
    destination_ = fs::canonical(destination);
  }
  temporary_ = create_beside(destination_, [&](const fs::path& path) {
    stream_ = std::fopen(path.c_str(), "wbxe");
    return stream_ != nullptr;
  });
  // Before any content, which may be private.
  if (const auto old = fs::status(destination_, error); fs::exists(old))
    fs::permissions(temporary_, old.permissions(), error);
}

StagedFile::~StagedFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void StagedFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) {
    fail_to_write(destination_);
  }
}

void StagedFile::commit() {
  const int status = std::fclose(stream_);
  stream_ = nullptr;
  if (status != 0 || std::rename(temporary_.c_str(), destination_.c_str()) != 0) {
    fail_to_write(destination_);
  }
  temporary_.clear();
}

TemporaryDirectory::TemporaryDirectory()
    : TemporaryDirectory(system_temporary_directory() / "lifc") {}

TemporaryDirectory::TemporaryDirectory(const fs::path& neighbour)
    : path_(create_beside(neighbour,
                          [](const fs::path& path) { return mkdir(path.c_str(), 0700) == 0; })) {}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace lifc
