#pragma once

#include <cstddef>
#include <memory>

#include "runtime/base/error.h"
#include "runtime/data/array_reader.h"
#include "runtime/data/byte_source.h"
#include "runtime/data/element.h"

namespace lifc::data {

/// What the header of an npy or IDX file declares.
struct BinaryHeader {
  Shape shape;
  Element element;
  /// The header's own length.
  std::size_t bytes = 0;
  bool fortran_order = false;
};

/// An npy array is sound, but holds something other than real numbers.
class UnreadableType : public Error {
 public:
  using Error::Error;
};

/// These read a header from the start of `source`, and stop at the first value.
BinaryHeader read_npy_header(ByteSource& source);
BinaryHeader read_idx_header(ByteSource& source);

/// Reads the values that follow a header. Throws at once unless `source` has the declared size.
std::unique_ptr<ArrayReader> open_binary_array(std::unique_ptr<ByteSource> source,
                                               const BinaryHeader& header);

/// Throws unless each entry along the first axis is within `limits::sample_values`.
void check_sample_size(const ArrayInfo& info);

}  // namespace lifc::data
