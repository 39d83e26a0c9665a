#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "runtime/data/element.h"

namespace lifc {

/// A caller's array in row-major order, which can stand in for a data file. It is not copied, so it
/// must outlive its readers.
struct MemoryArray {
  /// What messages call it.
  std::string name;
  const char* bytes = nullptr;
  data::Element element;
  std::vector<std::size_t> shape;

  /// Returns the values from index `first` on times `scale`, as many as `room` holds, and writes
  /// them there unless they are floats already.
  const float* scaled(std::size_t first, double scale, std::span<float> room) const;
};

}  // namespace lifc
