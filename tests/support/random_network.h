#pragma once

#include <cstdint>

#include "models/network/network.h"
#include "runtime/base/samples.h"

namespace lifc::testing {

struct RandomNetwork {
  Network network;
  /// Spikes or analog values, constant or changing.
  Samples<float> input;
};

/// Returns a small, lively network that every target can run. Over many seeds it has every kind of
/// neuron, reset and weights, with junctions, delays, skips and loops.
RandomNetwork random_network(std::uint64_t seed, std::size_t samples = 4);

/// Gives some of its neurons the `features` that go beyond LIF, and puts a sum of spikes and a
/// maximum behind its output.
void go_beyond_lif(Network& network, std::uint64_t seed, Features features);

}  // namespace lifc::testing
