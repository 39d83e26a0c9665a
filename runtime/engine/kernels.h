#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "runtime/base/simd_target.h"
#include "runtime/engine/burst.h"
#include "runtime/engine/messages.h"
#include "runtime/engine/neurons.h"
#include "runtime/engine/order.h"
#include "runtime/engine/synapses.h"
#include "runtime/engine/train_lookup.h"
#include "runtime/program/program.h"

namespace lifc::engine {

/// A projection, as a kernel sees it.
struct Connection {
  const Weights<std::int16_t>& weights;
  int shift = 0;
  Window range;
  /// Only convolution kernels read the orders. The others get weights that are already reordered.
  Order source_order;
  Order target_order;
  Simd simd = Simd::scalar;
};

/// An estimate of a step's cycles, for choosing between kernels.
struct Cost {
  double fixed = 0;
  double per_event = 0;
};

enum class Fit {
  none,   ///< the kernel would not be exact
  exact,  ///< a later kernel is likely to be faster
  good,
};

struct SynapseKernel {
  std::string_view name;
  Fit (*fit)(const Connection& connection);
  std::unique_ptr<const Synapses> (*prepare)(const Connection& connection);
  /// Of the good kernels that have one, each step takes the cheapest for its number of events.
  Cost (*cost)(const Connection& connection) = nullptr;
};

/// Takes one step of a population and returns its overflows. `scratch` has the padded size, and is
/// zero before and after.
using NeuronKernel = std::size_t (*)(const Population& population, const LaneNeurons& lanes,
                                     const std::int32_t* drive, const NeuronArrays& arrays,
                                     std::int32_t* scratch);

/// Takes several steps of a population. Returns false, and its output is void, unless it can vouch
/// that nothing overflowed.
using BurstKernel = bool (*)(const BurstNeurons& neurons, const Burst& burst);

/// The kernels of one SIMD target.
struct Kernels {
  /// Both lists are in order of preference. The last of `matrices` is good for every projection.
  std::span<const SynapseKernel> convolutions;
  std::span<const SynapseKernel> matrices;
  /// Under AVX-512, all but `RowSums` and one kernel run the code for AVX2.
  Simd simd;
  /// May return null, for `step_wide`.
  NeuronKernel (*choose_neurons)(const Population& population);
  /// Null on a target without vectors.
  BurstKernel (*choose_burst)(const Population& population, const BurstNeurons& neurons);
  /// Does the work of a burst that is a whole run, but leaves no state. Null with `choose_burst`.
  bool (*look_up_trains)(const TrainLookup& table, const BurstNeurons& neurons,
                         BurstKernel run_burst, const Burst& burst);
  /// Derives those of the `wanted` forms that are not ready.
  void (*derive)(Messages& messages, Forms wanted);
  /// Counts the messages that are not zero. Requires the values or the bits.
  std::size_t (*count_events)(const Messages& messages);
  /// Makes messages of values within `range`. They may serve only readers of the `wanted` forms.
  void (*take_input)(std::span<const std::int32_t> values, Window range, Forms wanted,
                     Messages& messages);
  void (*unpack_bits)(const std::uint8_t* bits, std::span<std::int32_t> values);
  /// Sets out = in + term, modulo 2^32. The count is padded.
  void (*add_term)(const std::int32_t* term, std::size_t count, const std::int32_t* in,
                   std::int32_t* out);
};

/// Returns the kernels of one of `simd_targets()`, or for an empty name of the usual one.
const Kernels& kernels_for(std::string_view simd_target);

// The kernels that are in neither list.
inline constexpr std::string_view delay_kernel = "spread-delays";
inline constexpr std::string_view steady_kernel = "steady-neurons";
inline constexpr std::string_view tally_kernel = "tallies";
inline constexpr std::string_view adaptive_kernel = "adaptive-neurons";
inline constexpr std::string_view train_kernel = "neuron-trains";
inline constexpr std::string_view burst_kernel = "neuron-bursts";
inline constexpr std::string_view feedback_kernel = "fused-feedback";
inline constexpr std::string_view lane_kernel = "neurons";
inline constexpr std::string_view wide_kernel = "wide-neurons";
inline constexpr std::string_view wide_drive_kernel = "wide-drive";

}  // namespace lifc::engine
