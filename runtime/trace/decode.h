#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/vocabulary.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// Adds to `recording` what `decode` needs. Throws if the decoder needs spikes and the node has
/// none.
void watch_tap(const Tap& tap, Decoder decoder, Recording& recording);

/// Returns a node's output in the model's order and units: one step per sample, or for
/// `Decoder::none` every step. Defined for float and std::int32_t.
template <class T>
Samples<float> decode(const Tap& tap, Decoder decoder,
                      const std::vector<PopulationTrace<T>>& trace);

/// Writes what one part of a node adds to one step of its raster. `states` are the part's voltages
/// or currents, which only a node that does not spike needs.
void decode_step(const TapPart& part, bool spiking, const std::int32_t* messages,
                 const std::int32_t* states, float* raster_row);

/// Returns each sample's class: the first maximum of its output, summed over steps.
std::vector<std::int64_t> predict(const Samples<float>& output);

}  // namespace lifc
