#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/engine/lanes.h"

namespace lifc::engine {

/// The values that a source can send. It includes zero.
struct MessageRange {
  std::int32_t min = 0;
  std::int32_t max = 0;
};

/// The forms, beside the plain values, in which kernels read a source's messages.
struct MessageForms {
  bool events = false;
  bool pairs = false;
};

/// The positions of an array's non-zero values.
struct Events {
  /// This many copies of the array's size follow the last position.
  static constexpr std::size_t end_marks = 4;

  std::size_t count = 0;
  /// In ascending order.
  std::vector<std::uint32_t> positions;
};

/// What the input or a population sent in one step.
struct Messages {
  Messages(std::size_t size, MessageForms wanted) : forms(wanted), values(padded(size)) {
    if (forms.events) events.positions.resize(values.size() + Events::end_marks);
    if (forms.pairs) {
      pairs.resize(values.size() / 2);
      pair_events.positions.resize(pairs.size() + Events::end_marks);
    }
  }

  MessageForms forms;
  Lanes<std::int32_t> values;
  Events events;
  /// Values 2i and 2i + 1, as 16 bits each.
  Lanes<std::int32_t> pairs;
  Events pair_events;
};

}  // namespace lifc::engine
