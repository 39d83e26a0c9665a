#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/hdf5/file.h"
#include "runtime/hdf5/handle.h"
#include "runtime/hdf5/object.h"

// Private to this folder.

namespace lifc::hdf5 {

struct Rows {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Reads a file through libhdf5. Only a `Worker`'s child may use it.
class Reader {
 public:
  /// `name` is quoted already.
  Reader(const std::filesystem::path& path, std::string name);

  Object index();
  /// `size` is the number of values that the caller expects.
  std::vector<double> numbers(const std::string& path, std::optional<Rows> range, std::size_t size);
  std::vector<std::string> strings(const std::string& path, std::size_t size);
  Lists lists(const std::string& path, Rows range);

 private:
  template <class Status>
  Status checked(Status status) const;
  [[noreturn]] void refuse(const std::string& fault, const std::string& help) const;

  hid_t open_file(const std::filesystem::path& path) const;
  void visit(hid_t id, Object& object);
  void visit_children(hid_t id, Object& object);
  void describe(hid_t type, hid_t space, Object& object) const;
  Object read_attribute(hid_t owner, const std::string& name);
  void check_storage(hid_t dataset) const;
  std::size_t chunk_cache_bytes(hid_t dataset) const;
  void shrink_metadata_cache() const;
  hid_t open_dataset(const std::string& path);
  std::size_t check_filters_and_chunks(hid_t dataset) const;
  void check_stored(hid_t dataset, std::size_t size);
  template <class Read>
  std::vector<std::string> read_strings(hid_t type, std::size_t size, Read read) const;

  std::string name_;
  std::size_t file_bytes_;
  /// The object being read, for messages.
  std::string place_ = "/";
  Handle file_;
  Handle access_;

  std::vector<haddr_t> ancestors_;
  std::set<haddr_t> seen_;
  std::size_t objects_ = 0;
  std::size_t aliases_ = 0;
  std::size_t attribute_bytes_ = 0;

  /// The latest datasets stay open, so that their chunks stay cached.
  std::vector<std::pair<std::string, Handle>> open_;
  std::set<std::string> read_whole_;
  std::size_t whole_bytes_ = 0;
};

}  // namespace lifc::hdf5
