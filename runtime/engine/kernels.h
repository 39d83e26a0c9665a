#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "runtime/engine/messages.h"
#include "runtime/engine/neurons.h"
#include "runtime/engine/synapses.h"
#include "runtime/program/program.h"

namespace lifc::engine {

struct SynapseKernel {
  std::string_view name;
  /// Returns whether the kernel is exact for a projection, and worth using.
  bool (*suits)(const Projection& projection, MessageRange range);
  std::unique_ptr<const Synapses> (*prepare)(const Projection& projection);
};

/// Takes one step of a population and returns its overflows. `scratch` has the padded size, and is
/// zero before and after.
using NeuronKernel = std::size_t (*)(const Population& population, const LaneNeurons& lanes,
                                     const std::int32_t* drive, const NeuronArrays& arrays,
                                     std::int32_t* scratch);

/// The kernels of one SIMD target.
struct Kernels {
  /// In order of preference. The last suits every projection.
  std::span<const SynapseKernel> synapses;
  NeuronKernel (*choose_neurons)(const Population& population);
  /// Derives the other forms from the values.
  void (*index_messages)(Messages& messages);
  /// Adds `term` to `sums`, modulo 2^32. The count is padded.
  void (*add_term)(const std::int32_t* term, std::size_t count, std::int32_t* sums);
};

/// Returns the kernels of one of `simd_targets()`, or for an empty name of the best.
const Kernels& kernels_for(std::string_view simd_target);

}  // namespace lifc::engine
