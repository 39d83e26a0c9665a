#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runtime/program/program.h"

// A program as py-spinnaker2 is to run it. The weights stay in the program, and the script expands
// them. The SDK's limits come from the vendor's tutorials in aihpi/workshop-spinnaker2.

namespace lifc::spinnaker2::sdk {

/// A 32-bit synapse has 20 bits of magnitude, a sign, 3 bits of delay and 8 of target.
inline constexpr double max_weight = (1 << 20) - 1;
inline constexpr std::size_t max_delay_steps = 8;
inline constexpr std::size_t max_neurons_per_core = 256;

inline constexpr double default_tick_seconds = 1e-3;
/// A core handles 12,000 events in a millisecond beside 1,024 neurons, and about 16,000 beside few.
inline constexpr double event_seconds = 62e-9;
inline constexpr double neuron_seconds = 244e-9;

/// A drive that the host knows before a run. It is a parameter of the neurons, or else the weight
/// from spike sources that fire in each step of it; several sources share a value too wide for one.
struct Drive {
  /// In the population's own steps.
  std::size_t first_step = 0;
  std::size_t steps = 0;
  /// Per neuron, in the program's units.
  std::vector<double> values;
  /// Projections whose sums over a constant sample are added to the values.
  std::vector<std::size_t> inputs;
  /// Empty for spike sources.
  std::string parameter;
  /// How many spike sources any sample may need.
  std::size_t sources = 0;
};

/// A synapse from each neuron to itself.
struct Feedback {
  std::size_t delay_steps = 1;
  /// In the program's units.
  std::vector<double> weights;
};

struct SdkPopulation {
  std::string model;
  /// The SDK's step in which the population takes its own step 0. Until then it rests at zero.
  std::size_t start_tick = 0;
  /// A weight of 1 is 2^unit_exponent of the program's units.
  int unit_exponent = 0;
  /// Per neuron, under the SDK's names and in its units.
  std::map<std::string, std::vector<double>> parameters;
  bool subtracts = false;
  /// Whether the program's potential is the recorded one plus the threshold for each spike.
  bool records_early_reset = false;
  std::vector<Drive> drives;
  std::vector<Feedback> feedback;
  /// The projections onto it that become synapses.
  std::vector<std::size_t> projections;
  /// The input arrives as one spike source for each of the lowest so many bits of each value. The
  /// host sums what higher bits add, and sends that through sources that fire in one step each.
  std::size_t input_bits = 0;
  std::size_t neurons_per_core = 0;
};

struct SdkNetwork {
  /// Why the SDK cannot run the program this way. If there is a reason, nothing else is set.
  std::string obstacle;
  std::string remedy;
  /// What was lowered, and how.
  std::vector<std::string> notes;
  std::vector<SdkPopulation> populations;
  /// The ticks that a run takes beyond the steps.
  std::size_t extra_ticks = 0;
  /// With those of the spike sources.
  std::size_t cores = 0;
};

enum class Neurons {
  stock,    ///< the SDK's own, in float32
  integer,  ///< the firmware's, as a custom model
};

/// Takes any valid program, and reports what it cannot lower as the obstacle.
SdkNetwork lower(const Program& program, Neurons neurons, bool constant_input,
                 double tick_seconds = default_tick_seconds);

/// Returns the value of each bit of a level of any input, in two's complement.
std::vector<std::int64_t> bit_values(const Program& program);

}  // namespace lifc::spinnaker2::sdk
