#include "runtime/data/array_reader.h"

#include <fmt/format.h>

#include "runtime/base/error.h"
#include "runtime/data/binary_array.h"

namespace lifc::data {

std::unique_ptr<ArrayReader> open_array(const ArrayRequest& request) {
  std::string start(2, '\0');
  start.resize(open_bytes(request.path)->read(start));
  std::unique_ptr<ByteSource> source = open_bytes(request.path);
  const BinaryHeader header =
      start == std::string(2, '\0') ? read_idx_header(*source) : read_npy_header(*source);
  return open_binary_array(std::move(source), header);
}

}  // namespace lifc::data
