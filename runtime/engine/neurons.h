#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/engine/lanes.h"
#include "runtime/engine/messages.h"
#include "runtime/program/program.h"

namespace lifc::engine {

/// The padded arrays that one step of a population reads and writes.
struct NeuronArrays {
  /// Null without a current stage.
  std::int32_t* currents = nullptr;
  std::int32_t* voltages = nullptr;
  std::int32_t* messages = nullptr;
  /// Both are null without adaptation. The second has all bits set after a spike.
  std::int32_t* adaptations = nullptr;
  std::int32_t* spiked = nullptr;
};

inline constexpr Features wide_features =
    feature::integer_lif | feature::beyond_lif | feature::delta;

/// Turns the voltages in `messages` into a sigma-delta neuron's. It follows any kernel's step.
void send_changes(const Delta& delta, std::span<std::int32_t> sent, std::int32_t* messages);

/// Takes one step of neuron i, exactly, whatever its values. Returns whether it overflowed.
bool step_wide(const Population& population, std::size_t i, std::int64_t drive,
               const NeuronArrays& arrays);

struct LaneStage {
  enum class Keeps { nothing, share, all };
  /// Every decay is restated with this many bits.
  static constexpr int decay_bits = 16;

  Keeps keeps = Keeps::share;
  Lanes<std::int32_t> keep;
  /// Added to state * keep before the shift: always, and for a negative state.
  std::int32_t rounding = 0;
  std::int32_t negative_rounding = 0;
  Window window;
};

/// An adaptation's terms onto one target.
struct LaneSum {
  struct Product {
    TermSource from;
    bool after_spike;
    Lanes<std::int32_t> factors;
  };

  /// A constant and the plain neuron's potential each keep within this, and the products within
  /// twice it.
  static constexpr std::int32_t reach = (1 << 29) - 1;

  std::vector<Product> products;
  /// The terms from `one`, each empty if there is none.
  Lanes<std::int32_t> always;
  Lanes<std::int32_t> after_spike;
};

/// A population's constants as kernels/neurons.h reads them. A window holds the values for which a
/// step in 32-bit lanes is known to be exact.
struct LaneNeurons {
  Window drive_window;
  std::optional<LaneStage> current;
  LaneStage voltage;
  Lanes<std::int32_t> voltage_bias;
  /// Empty if there is none.
  Lanes<std::int32_t> floor;
  /// The highest potential that does not fire.
  Lanes<std::int32_t> highest_silent;
  /// The reset value for `Reset::zero`, otherwise the threshold.
  Lanes<std::int32_t> reset_operand;
  /// By `TermTarget`.
  std::array<LaneSum, 3> sums;
};

/// Returns nothing if the population needs `step_wide` throughout: for a decay finer than 2^-16,
/// a negative threshold that is subtracted, or constants near the limits of 32 bits.
std::optional<LaneNeurons> to_lane_neurons(const Population& population);

}  // namespace lifc::engine
