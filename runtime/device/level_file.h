#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "runtime/base/files.h"
#include "runtime/base/samples.h"

namespace lifc {

/// Steps of input as 32-bit levels in a temporary file, so that a stream takes no memory.
class LevelFile {
 public:
  explicit LevelFile(std::size_t width);

  /// Takes whole steps.
  void append(std::span<const std::int32_t> levels);
  /// Returns one sample of up to `most` steps.
  Samples<std::int32_t> read(std::size_t first_step, std::size_t most) const;

  std::size_t steps() const { return steps_; }
  std::size_t width() const { return width_; }
  std::filesystem::path path() const {
    return std::filesystem::absolute(folder_.path() / "levels");
  }

 private:
  TemporaryDirectory folder_;
  std::size_t width_;
  std::size_t steps_ = 0;
};

/// Fills `values` from a file of such integers, from the `first` on. Returns whether it has them.
bool read_integers(const std::filesystem::path& file, std::size_t first,
                   std::span<std::int32_t> values);

}  // namespace lifc
