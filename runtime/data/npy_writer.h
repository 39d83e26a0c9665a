#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/files.h"

namespace lifc {

/// Returns the bytes of a whole npy file. Defined for float, double, std::int16_t and std::int32_t.
template <class T>
std::string npy_bytes(const std::vector<std::size_t>& shape, std::span<const T> values);

/// Writes an npy file piece by piece. Nothing appears at `path` before `commit`. Defined for
/// float and std::int32_t.
template <class T>
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const std::vector<std::size_t>& shape);

  void append(std::span<const T> values);
  /// Requires that exactly the shape's values were appended.
  void commit();

 private:
  StagedFile file_;
  std::size_t remaining_ = 0;
};

}  // namespace lifc
