#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/engine/lanes.h"
#include "runtime/engine/neurons.h"

// The data of kernels/neuron_bursts.h.

namespace lifc::engine {

/// A constant per neuron. To spare the cache, one that all share is stored for a single group, and
/// any other for a single period of the population.
class Constants {
 public:
  static constexpr std::size_t largest_group = 2 * block_lanes;

  Constants() = default;
  /// With `may_share`, the padding may take the neurons' value.
  Constants(const Lanes<std::int32_t>& lanes, std::size_t size, bool may_share);

  /// Returns the constants of the group that starts at `phase` within the period.
  const std::int32_t* at(std::size_t phase) const { return lanes_.data() + (phase & mask_); }

  /// Returns whether they repeat after `period` neurons, in the padding too.
  bool repeat(std::size_t period) const;

 private:
  Lanes<std::int32_t> lanes_ = Lanes<std::int32_t>(largest_group);
  std::size_t mask_ = 0;
};

struct BurstStage {
  enum class Decay {
    none,
    /// Rounds toward zero, and every neuron loses something.
    truncating,
    /// The same, where all keep 2^-`shift`.
    shifting,
    general,
  };

  Decay decay = Decay::none;
  int shift = 0;
  Constants keep;
  std::int32_t rounding = 0;
  std::int32_t negative_rounding = 0;
  Window window;
};

struct BurstNeurons {
  std::size_t width = 0;
  /// A multiple of `Constants::largest_group`, after which all constants repeat.
  std::size_t period = 0;
  /// False also for a current that keeps nothing. A burst then leaves it out of date.
  bool has_current = false;
  /// Whether the drive provably stays in its window and joins the voltage as it is, and the decay
  /// is not `general`.
  bool plain = false;
  /// Whether the neurons are plain, and decay provably keeps the voltage in its window.
  bool safe_voltage = false;
  Window drive_window;
  int drive_shift = 0;
  BurstStage current;
  BurstStage voltage;
  Constants voltage_bias;
  Constants highest_silent;
  Constants reset_operand;
  /// What a spike adds to its own neuron's next drive. Only neurons with a current read it.
  Constants feedback;
};

/// Returns nothing unless the population sends single spikes. `largest_drive` bounds the magnitude
/// of the drive. `feedback` is empty if there is none, and constants may repeat after `channels`.
std::optional<BurstNeurons> to_burst_neurons(const Population& population, const LaneNeurons& lanes,
                                             std::int64_t largest_drive,
                                             const Lanes<std::int32_t>& feedback,
                                             std::size_t channels);

/// Consecutive steps of one population.
struct Burst {
  static constexpr std::size_t max_steps = 32;

  std::size_t steps = 0;
  /// The neurons to take, at multiples of `block_lanes`.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Per step: the drives without the feedback, and room for the spikes' bits.
  const std::int32_t* const* drives = nullptr;
  std::uint8_t* const* spikes = nullptr;
  /// The bits of the step before. Null if there is none, or no feedback.
  const std::uint8_t* earlier_spikes = nullptr;
  const std::int32_t* currents = nullptr;
  const std::int32_t* voltages = nullptr;
  /// The state goes elsewhere, so that a void burst can be redone.
  std::int32_t* next_currents = nullptr;
  std::int32_t* next_voltages = nullptr;
};

}  // namespace lifc::engine
