#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace lifc {

/// Like `Samples<float>`, but the values stay where they are and are converted as they are read.
struct SampleView {
  std::size_t count = 0;
  std::size_t steps = 0;
  std::size_t width = 0;
  bool constant = false;
  /// Returns the values from index `first` on, as many as `room` holds, and may write them there.
  /// They need not be finite. Several threads may call it at once.
  std::function<const float*(std::size_t first, std::span<float> room)> read;

  std::size_t sample_size() const { return (constant ? 1 : steps) * width; }
};

}  // namespace lifc
