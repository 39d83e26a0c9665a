#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace lifc {

/// Returns what messages call a file: its quoted path, or the name of a file in memory.
std::string file_label(const std::filesystem::path& path);

/// Bytes that readers, and their child processes, can open by a path. No directory holds them.
class MemoryFile {
 public:
  MemoryFile(const std::string& name, std::string_view bytes);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  std::filesystem::path path() const;

 private:
  int descriptor_;
};

/// Throws an error with a remedy unless `path` is a readable regular file.
void require_file(const std::filesystem::path& path);

/// Returns a file's bytes. Refuses a file larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Replaces the file at `path` in one step.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// A file written under a temporary name. `commit` renames it; without that it is removed, and
/// whatever stood at the destination is untouched. A replaced file keeps its mode.
class StagedFile {
 public:
  explicit StagedFile(const std::filesystem::path& destination);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  std::FILE* stream_ = nullptr;
};

/// A directory that is removed, with its content, when this object ends.
class TemporaryDirectory {
 public:
  /// Creates it in the system's temporary directory.
  TemporaryDirectory();
  /// Creates it beside `neighbour`, on the same file system.
  explicit TemporaryDirectory(const std::filesystem::path& neighbour);
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace lifc
