#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/hdf5/object.h"

namespace lifc::hdf5 {

class Worker;

/// Some lists of a ragged dataset, as the file stores their numbers.
struct Lists {
  /// NumPy's letter: i, u or f.
  char kind = 'f';
  std::size_t number_bytes = 0;
  bool big_endian = false;
  std::vector<std::size_t> sizes;
  /// One list after another.
  std::string bytes;
};

/// An HDF5 file, open for reading by one thread at a time. Every fault is an `Error`.
///
/// libhdf5 can crash or loop on a damaged file, so it runs in a child process with limits on CPU
/// time and memory. Whatever would reach outside the file is refused: external links, external
/// storage, virtual datasets and filter plugins.
class File {
 public:
  /// Reads the names, shapes and attributes of everything in the file, but no dataset's values.
  /// Messages call it `name`, which is quoted already, or else by its path.
  explicit File(const std::filesystem::path& path, std::string name = {});
  File(File&&) noexcept;
  File& operator=(File&&) noexcept;
  ~File();

  const Object& root() const { return root_; }

  /// Reads a whole dataset. Refuses one that declares far more than the file stores.
  std::vector<double> read_numbers(const Object& dataset) const;
  /// Reads `count` entries along the first axis. One call reads at most `limits::sample_values`.
  std::vector<double> read_numbers(const Object& dataset, std::size_t first,
                                   std::size_t count) const;
  /// Reads `count` lists of a ragged dataset with one axis. Requires that it has them.
  Lists read_lists(const Object& dataset, std::size_t first, std::size_t count) const;
  /// Reads a whole dataset. Padding is removed.
  std::vector<std::string> read_strings(const Object& dataset) const;

 private:
  std::unique_ptr<Worker> worker_;
  Object root_;
};

/// Returns a file with the children and attributes of `root`. Names must not hold '/'.
/// The same tree gives the same bytes.
std::string file_bytes(const Object& root);

}  // namespace lifc::hdf5
