#include "backends/loihi2/chip/target.h"

#include "backends/loihi2/chip/check.h"
#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/emit.h"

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
                  .max_shift = 7},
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
  };
}

}  // namespace

const Target& target() {
  static const Target loihi2{
      .name = "loihi2",
      .formats = formats(),
      .capabilities =
          {// A 13-bit bias mantissa with exponent 6; relays are Lava's GradedReluVec.
           .stock_neuron = StockNeuron{4095, {-state_limit, state_limit - 1, Overflow::keep, 32}},
           .rigid_convolution = RigidConvolution{convolution_obstacle},
           // One step, plus a 6-bit delay that Intel's NetX uses up to 62.
           .max_delay_steps = 63},
      .limits =
          {// The chip has 128; Lava's mapper uses 120 (magma/compiler/subcompilers/constants.py).
           .cores_per_chip = 120,
           // Intel's Loihi 2 technology brief.
           .neurons = 8192,
           // An assumption, from the compiler logs in lava-dl's NetX tutorials: about 36,000
           // weights.
           .memory_bytes = 36'000,
           .index_bits = 13},
      .check = check,
      .emit = emit};
  return loihi2;
}

}  // namespace lifc::loihi2
