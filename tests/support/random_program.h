#pragma once

#include <cstdint>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc::testing {

/// How hard a random program presses on its arithmetic.
enum class Temper {
  calm,     ///< scaled like a compiled model: it fires at moderate rates and rarely overflows
  tight,    ///< the same values within bounds so narrow that overflows of every kind are common
  large,    ///< scaled until the state nears the limits of 32 bits
  extreme,  ///< every field anywhere in its valid range, and often at an end of it
};

struct RandomCase {
  Program program;
  /// A few samples within the input's range: constant or changing, whatever the program expects.
  Samples<std::int32_t> input;
};

/// Returns a small valid program that depends on the arguments alone. Over many seeds, every field
/// of the IR that bears on the arithmetic takes every kind of value.
RandomCase random_case(std::uint64_t seed, Temper temper);

/// Takes the tempers in turn.
RandomCase random_case(std::uint64_t seed);

/// The same, but with the traits that fast kernels ask for made common: channels that fill vectors,
/// byte weights and pixels, one-to-one loops, and more steps.
RandomCase random_layered_case(std::uint64_t seed);

}  // namespace lifc::testing
