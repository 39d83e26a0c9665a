#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/data/array_reader.h"
#include "runtime/data/byte_source.h"
#include "runtime/data/element.h"

namespace lifc::data {

/// A number in each record of a structured array.
struct RecordField {
  std::string name;
  Element element;
  std::size_t offset = 0;
};

/// What the header of an npy or IDX file declares.
struct BinaryHeader {
  Shape shape;
  Element element;
  /// The header's own length.
  std::size_t bytes = 0;
  bool fortran_order = false;
  /// For a structured array, whose `element` says nothing.
  std::vector<RecordField> fields;
  std::size_t record_bytes = 0;
};

/// An npy array is sound, but holds something other than real numbers.
class UnreadableType : public Error {
 public:
  using Error::Error;
};

/// These read a header from the start of `source`, and stop at the first value.
BinaryHeader read_npy_header(ByteSource& source);
BinaryHeader read_idx_header(ByteSource& source);

/// Throws unless `source` has the size that its header declares.
void check_file_size(ByteSource& source, const BinaryHeader& header);

/// Reads the values that follow a header. Throws at once unless `source` has the declared size.
std::unique_ptr<ArrayReader> open_binary_array(std::unique_ptr<ByteSource> source,
                                               const BinaryHeader& header);

/// Throws unless each entry along the first axis is within `limits::sample_values`.
void check_sample_size(const ArrayInfo& info);

}  // namespace lifc::data
