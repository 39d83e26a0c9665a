#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/data/memory_array.h"

namespace lifc {

struct Array {
  std::vector<std::size_t> shape;
  /// In row-major order.
  std::vector<double> values;
};

/// Reads a whole array from any data format, or from memory. For large data use `SampleStream`.
Array read_array(const std::filesystem::path& path, const std::optional<MemoryArray>& memory = {});

}  // namespace lifc
