#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/target/target.h"

namespace lifc {

/// What a model of the vendor's own neurons predicts of them, against the reference.
struct RoutePrediction {
  /// Why those neurons cannot run the program on this input, or empty.
  std::string obstacle;
  std::vector<std::string> notes;
  std::size_t samples = 0;
  /// Samples with the same class.
  std::size_t agreeing = 0;
  /// Samples with the same spikes in every population.
  std::size_t identical = 0;
  /// Neuron-steps with a spike on either side, and those among them that differ.
  std::uint64_t spikes = 0;
  std::uint64_t differing_spikes = 0;
};

/// Predicts for the first of the samples: at most 100, and fewer for a large program. The engine
/// stands for the reference, which it equals.
RoutePrediction predict_route(const VendorRoute& route, const Program& program,
                              const Samples<std::int32_t>& levels,
                              const std::optional<std::string>& output);

}  // namespace lifc
