#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/base/interval.h"
#include "runtime/engine/lanes.h"

namespace lifc::engine {

/// Values of 32 bits, zero among them.
using Window = Interval<std::int32_t>;

inline bool is_binary(Window messages) { return messages.low == 0 && messages.high <= 1; }

/// A set of the forms in which kernels read messages, each named after its member of `Messages`.
using Forms = unsigned;

namespace form {
inline constexpr Forms values = 1;
inline constexpr Forms bits = 2;
inline constexpr Forms events = 4;
inline constexpr Forms pairs = 8;
inline constexpr Forms quads = 16;
}  // namespace form

/// The positions of an array's non-zero values.
struct Events {
  /// This many copies of the array's size follow the last position.
  static constexpr std::size_t end_marks = 4;

  Events() = default;
  /// Leaves room for a writer to run past the end.
  explicit Events(std::size_t size) : positions(size + 2 * end_marks) {}

  std::size_t count = 0;
  /// In ascending order.
  std::vector<std::uint32_t> positions;
};

/// Neighbouring values, packed into words.
struct Words {
  Words() = default;
  explicit Words(std::size_t size) : words(padded(size)), events(padded(size)) {}

  Lanes<std::int32_t> words;
  Events events;
};

/// What the input or a population sent in one step. The sender writes the values or the bits, and
/// the other forms are derived when a reader first needs them.
struct Messages {
  /// Makes room for the values, the bits and the `wanted` forms.
  Messages(std::size_t size, Forms wanted) : values(padded(size)), bits(values.size() / 8 + 8) {
    if ((wanted & form::events) != 0) events = Events(values.size());
    if ((wanted & form::pairs) != 0) pairs = Words(values.size() / 2);
    if ((wanted & form::quads) != 0) quads = Words(values.size() / 4);
  }

  Forms ready = 0;
  Lanes<std::int32_t> values;
  /// Messages of 0 or 1, from the lowest bit on. Spare bytes let readers take whole words.
  std::vector<std::uint8_t> bits;
  Events events;
  /// Two signed values of 16 bits per word.
  Words pairs;
  /// Four unsigned values of 8 bits per word.
  Words quads;
};

}  // namespace lifc::engine
