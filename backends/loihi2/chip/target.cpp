#include "backends/loihi2/chip/target.h"

#include "backends/loihi2/chip/assumptions.h"
#include "backends/loihi2/chip/check.h"
#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/emit.h"
#include "backends/loihi2/chip/routes.h"

// "Lava" is lava-nc/lava 0.10.0, under src/lava.

namespace lifc::loihi2 {
namespace {

constexpr std::int32_t state_limit = 1 << 23;

NumberFormats formats() {
  return {
      // Lava, utils/weightutils.py. The shifts are an assumption: they are Loihi 1's range, since
      // none is published for Loihi 2.
      .weights = {.min_bits = 2,
                  .max_bits = 8,
                  .default_bits = 8,
                  .magnitude_bits = 8,
                  .min_shift = -8,
                  .max_shift = 7,
                  // Lava's CPU model shifts the sum, and Loihi 1 each weight (nengo-loihi).
                  .may_shift_products = true},
      // Lava, proc/lif/models.py. It declares a 16-bit drive, but its CPU model lets more pass.
      .drive = {-32768, 32767, Overflow::keep, 32},
      .drive_shift = 6,
      // The 12-bit du acts as du + 1, and dv as itself.
      .current =
          {12, 0, 4095, Rounding::toward_zero, {1 - state_limit, state_limit, Overflow::wrap, 32}},
      .voltage = {12,
                  1,
                  4096,
                  Rounding::toward_zero,
                  {1 - state_limit, state_limit - 1, Overflow::saturate, 32}},
      .max_threshold = (1 << 17) - 1,
      // A quarter of a relay's 24 bits, so that one pulse can always empty it.
      .graded_span = 1 << 21,
      // A 13-bit bias mantissa with exponent 6; relays are Lava's GradedReluVec.
      .max_threshold_offset = 4095,
      .relay_drive = {-state_limit, state_limit - 1, Overflow::keep, 32}};
}

/// An assumption, since the layout is not published: dense weights are packed, a sparse one also
/// needs its neuron's index, and a core stores each kernel that it uses once.
std::size_t synapse_bytes(const Program& program, const CoreLoad& load) {
  constexpr std::size_t index_bits = 13;
  std::size_t bits = 0;
  for (const ProjectionLoad& part : load.projections) {
    const Projection& projection = program.projections[part.projection];
    const auto weight_bits = static_cast<std::size_t>(projection.weight_bits);
    if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
      const std::size_t map = conv->geometry.targets() / conv->geometry.out_channels;
      const std::size_t channels =
          (load.first_neuron + load.neurons - 1) / map - load.first_neuron / map + 1;
      bits += channels * conv->geometry.kernel_size() * weight_bits;
    } else {
      const bool dense = std::holds_alternative<DenseWeights<std::int16_t>>(projection.weights);
      bits += part.synapses * (weight_bits + (dense ? 0 : index_bits));
    }
  }
  // The control synapses: at most three bytes of each bias, and of the inhibition between samples.
  bits += load.neurons * 3 * 8 * (program.populations[load.population].biases.size() + 1);
  return (bits + 7) / 8;
}

CoreLimits limits() {
  CoreLimits limits{
      // The percentages in the compiler's log of lava-dl's MNIST tutorial imply this, and the
      // axons.
      .neurons = 4096,
      // An assumption. The brief allows 128 KB, but the compiler logs in lava-dl's NetX tutorials
      // suggest about 36,000 8-bit weights.
      .memory_bytes = 36'000,
      .memory_needed = synapse_bytes,
      .routing = Routing::unicast,
      .routing_entries = 16'000};
  // Four cores at each router of an 8 by 4 mesh (arXiv 2601.10035). Lava's mapper uses 120 of them
  // (magma/compiler/subcompilers/constants.py).
  for (int core = 0; core < 120; ++core) limits.slots.push_back({core / 16, core / 4 % 4});
  return limits;
}

CostModel costs() {
  return {.joules = {.synaptic_event = 35.5e-12,
                     .neuron_update = 72.8e-12,
                     .spike = 69.3e-12,
                     .packet = 111e-12,
                     .hop = 3.6e-12},
          .seconds = {.synaptic_event = 0.76e-9,
                      .neuron_update = 4.85e-9,
                      .spike = 3e-9,
                      .packet = 21.1e-9},
          .barrier_seconds = 200e-9,
          .source =
              "a proxy: Loihi 1's operation energies from SANA-FE, and its times divided by "
              "Intel's stated speed-ups"};
}

}  // namespace

const Target& target() {
  static const Target loihi2{
      .name = "loihi2",
      .formats = formats(),
      .capabilities = {.features = feature::float_lif | feature::spike_cap | feature::rectified |
                                   feature::several_inputs,
                       .stock_neuron = true,
                       .rigid_convolution = RigidConvolution{convolution_obstacle},
                       // One step, plus a 6-bit delay that Intel's NetX uses up to 62.
                       .max_delay_steps = 63},
      .limits = limits(),
      .costs = costs(),
      .vendor_route = product_shifting(),
      .check = check,
      .emit = emit,
      .routes = routes,
      .assumptions = assumptions()};
  return loihi2;
}

}  // namespace lifc::loihi2
