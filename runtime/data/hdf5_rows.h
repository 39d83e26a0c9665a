#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/data/array_reader.h"
#include "runtime/hdf5/file.h"

namespace lifc::data {

/// An HDF5 file of data, which its readers share.
struct Hdf5Source {
  std::shared_ptr<const hdf5::File> file;
  /// Without any gzip around it.
  std::uint64_t bytes = 0;

  /// Throws unless the dataset can be streamed. `name` is already quoted.
  void check(const hdf5::Object& dataset, const std::string& name) const;
};

/// Gives a dataset's entries along the first axis, fetching several small ones at a time.
class Hdf5Rows {
 public:
  Hdf5Rows(const Hdf5Source& source, const hdf5::Object& dataset);

  /// The result lasts until the next call.
  std::span<const double> at(std::size_t row);

 private:
  std::shared_ptr<const hdf5::File> file_;
  const hdf5::Object* dataset_;
  std::size_t width_;
  std::vector<double> block_;
  std::size_t first_ = 0;
};

/// Reads a checked dataset of numbers.
std::unique_ptr<ArrayReader> open_dataset(const Hdf5Source& source, const hdf5::Object& dataset,
                                          ArrayInfo info);

}  // namespace lifc::data
