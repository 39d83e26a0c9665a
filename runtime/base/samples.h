#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace lifc {

/// Values over samples and time steps: inputs, rasters and recorded state.
template <class T>
struct Samples {
  std::size_t count = 0;
  std::size_t steps = 0;
  /// Values in one step of one sample.
  std::size_t width = 0;
  /// Whether each sample is stored once and repeated at every step (direct encoding).
  bool constant = false;
  /// [count][width] if constant, otherwise [count][steps][width].
  std::vector<T> values;
  /// Each sample's own steps, after which it is padded with zeros. Empty if none is padded.
  std::vector<std::size_t> lengths;

  static Samples zeros(std::size_t count, std::size_t steps, std::size_t width,
                       bool constant = false) {
    return {count, steps, width, constant, std::vector<T>(count * (constant ? 1 : steps) * width)};
  }

  /// Stored values per sample.
  std::size_t sample_size() const { return (constant ? 1 : steps) * width; }

  std::size_t length_of(std::size_t sample) const {
    return lengths.empty() ? steps : lengths[sample];
  }

  std::span<T> at(std::size_t sample, std::size_t step) {
    return {values.data() + offset(sample, step), width};
  }
  std::span<const T> at(std::size_t sample, std::size_t step) const {
    return {values.data() + offset(sample, step), width};
  }

  /// Returns a copy of `length` samples, starting at `first`.
  Samples slice(std::size_t first, std::size_t length) const {
    const T* begin = values.data() + first * sample_size();
    Samples part{length, steps, width, constant, {begin, begin + length * sample_size()}};
    if (!lengths.empty())
      part.lengths.assign(lengths.data() + first, lengths.data() + first + length);
    return part;
  }

  /// Returns a copy of `size` values of every step, starting at `first`.
  Samples columns(std::size_t first, std::size_t size) const {
    Samples part{count, steps, size, constant, {}, lengths};
    part.values.reserve(values.size() / width * size);
    for (std::size_t k = first; k < values.size(); k += width)
      part.values.insert(part.values.end(), &values[k], &values[k] + size);
    return part;
  }

  /// Adds samples of the same form, or of any if there are none yet.
  void append(const Samples& more) {
    if (count == 0) *this = {0, more.steps, more.width, more.constant, std::move(values)};
    values.insert(values.end(), more.values.begin(), more.values.end());
    lengths.insert(lengths.end(), more.lengths.begin(), more.lengths.end());
    count += more.count;
  }

  /// Adds one of `from`'s samples, which have the same form.
  void append(const Samples& from, std::size_t sample) {
    const T* begin = from.values.data() + sample * sample_size();
    values.insert(values.end(), begin, begin + sample_size());
    if (!from.lengths.empty()) lengths.push_back(from.lengths[sample]);
    ++count;
  }

  bool operator==(const Samples&) const = default;

 private:
  std::size_t offset(std::size_t sample, std::size_t step) const {
    return sample * sample_size() + (constant ? 0 : step * width);
  }
};

}  // namespace lifc
