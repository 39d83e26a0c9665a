#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/base/interval.h"
#include "runtime/engine/lanes.h"

namespace lifc::engine {

/// Values of 32 bits, zero among them.
using Window = Interval<std::int32_t>;

inline bool is_binary(Window messages) { return messages.low == 0 && messages.high <= 1; }

/// Returns in how many planes `Messages::bits` holds such messages, or 0 if it cannot.
inline std::size_t planes_for(Window messages) {
  constexpr std::int32_t most = 16;
  return messages.low == 0 && messages.high <= most ? std::max(messages.high, 1) : 0;
}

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
  Messages(std::size_t size, Window range, Forms wanted)
      : planes(std::max<std::size_t>(planes_for(range), 1)),
        values(padded(size)),
        bits(planes * plane_bytes()) {
    if ((wanted & form::events) != 0) events = Events(values.size());
    if ((wanted & form::pairs) != 0) pairs = Words(values.size() / 2);
    if ((wanted & form::quads) != 0) quads = Words(values.size() / 4);
  }

  /// Spare bytes, which stay zero, let readers take whole words.
  std::size_t plane_bytes() const { return values.size() / 8 + 16; }

  Forms ready = 0;
  std::size_t planes;
  Lanes<std::int32_t> values;
  /// Plane k marks the messages above k, from the lowest bit on. Spikes have one plane.
  std::vector<std::uint8_t> bits;
  Events events;
  /// Two signed values of 16 bits per word.
  Words pairs;
  /// Four unsigned values of 8 bits per word.
  Words quads;
};

}  // namespace lifc::engine
