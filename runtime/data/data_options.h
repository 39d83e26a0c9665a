#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/binning.h"
#include "runtime/data/memory_array.h"

namespace lifc {

/// How a static sample becomes a sequence.
enum class Encoding {
  direct,   ///< the values themselves, at every step
  rate,     ///< in each step a spike with the value, from 0 to 1, as its probability
  latency,  ///< one spike, the earlier the larger the value; none for 0
};

/// Throws an error that lists the choices.
Encoding parse_encoding(std::string_view text);

/// Parses a decimal or a fraction such as "1/255". Throws unless it is finite and not zero.
double parse_scale(std::string_view text);

struct DataOptions {
  std::filesystem::path path;
  /// The network's input shape.
  std::vector<std::size_t> input_shape;
  /// Static data needs it. A sequence must have this length, or sets it when it is absent.
  std::optional<std::size_t> steps;
  /// The model's time step. It bins a NIR event file only if the steps bear that out.
  std::optional<double> dt;
  /// Multiplies each value, in double precision, before it is rounded to float.
  double scale = 1;
  /// Reads at most this many samples.
  std::optional<std::size_t> limit;
  Encoding encoding = Encoding::direct;
  std::uint64_t seed = 0;
  /// Which array to read from a file that holds several. Empty picks the only plausible one.
  std::string array;
  /// Takes the place of the file.
  std::optional<MemoryArray> memory;
  Binning binning;
  /// The steps that the model records. They stand in for `steps`, but yield to a sequence's own.
  std::optional<std::size_t> usual_steps;

  /// Whether a sequence may have any length, since the caller reads a long one in pieces.
  bool may_be_long = false;

  std::optional<std::size_t> known_steps() const { return steps ? steps : usual_steps; }
};

}  // namespace lifc
