#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "runtime/base/samples.h"

// Decoders with parameters, after Nguyen et al., "Time to Spike?". They read the raster that
// `Decoder::none` gives, so they serve float, fixed point and devices alike.

namespace lifc {

/// Definition 2.2: the sum over t of a[t] (V s(t) + c). With `first_spike_values` it is V h + c,
/// where h holds each neuron's value for its first spike (Example E.2).
struct RasterDecoder {
  /// a, one per step. Empty for all ones.
  std::vector<double> time_weights;
  /// One per step, then one for silence. Excludes `time_weights`.
  std::vector<double> first_spike_values;
  /// V, as [outputs][neurons]. Empty for the identity.
  std::vector<double> weights;
  /// c, one per output. Empty for zeros.
  std::vector<double> bias;
  /// Returns a for a sample that is shorter than the raster. Without it, `time_weights` are cut.
  std::function<std::vector<double>(std::size_t steps)> weights_for;
};

/// Example E.3: returns the time weights that give the mean potential of a readout with the decay
/// `beta`, from 0 to 1. With 0 they give the plain mean.
std::vector<double> mean_potential_weights(double beta, std::size_t steps);

/// Returns how many outputs the decoder gives. Throws unless it suits such a raster.
std::size_t decoded_width(const RasterDecoder& decoder, std::size_t steps, std::size_t neurons);

/// Returns one step per sample.
Samples<float> decode(const RasterDecoder& decoder, const Samples<float>& raster);

}  // namespace lifc
