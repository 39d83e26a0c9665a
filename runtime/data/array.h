#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

namespace lifc {

struct Array {
  std::vector<std::size_t> shape;
  /// In row-major order.
  std::vector<double> values;
};

/// Reads a whole array from any data format. For large data use `SampleStream`.
Array read_array(const std::filesystem::path& path);

}  // namespace lifc
