// Prepares a population for kernels/neurons.h, and proves the windows that it checks.
//
// Let a be any 32-bit value and |b| <= B. If a + b wraps, the wrapped sum lies within B of an end
// of the 32-bit range. So a sum whose magnitude is at most 2^31 - 1 - B did not wrap, and checking
// each result against such a window covers the addition that made it.

#include <algorithm>
#include <limits>

#include "runtime/engine/neurons.h"

namespace lifc::engine {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int32_t>::max();
/// Half of the range is left to what flows into a stage, and half to the stage's own sum.
constexpr std::int64_t largest_inflow = largest / 2;

std::int64_t magnitude(const std::vector<std::int32_t>& values) {
  const auto [min, max] = std::ranges::minmax(values);
  return Window{min, max}.magnitude();
}

Window within(const Bounds& bounds, std::int64_t reach) {
  return {static_cast<std::int32_t>(std::max<std::int64_t>(bounds.min, -reach)),
          static_cast<std::int32_t>(std::min<std::int64_t>(bounds.max, reach))};
}

/// Scaling keep and its divisor alike changes neither rounding.
std::optional<LaneStage> to_lane_stage(const Stage& stage) {
  constexpr std::int32_t one = 1 << LaneStage::decay_bits;
  LaneStage lanes{.keep = to_lanes(stage.keep)};
  for (std::int32_t& keep : lanes.keep) {
    const std::int64_t scaled = std::int64_t{keep} * one;
    keep = static_cast<std::int32_t>(scaled >> stage.decay_bits);
    if (std::int64_t{keep} << stage.decay_bits != scaled) return std::nullopt;
  }
  const auto [least, most] = std::ranges::minmax(stage.keep);
  if (most == 0) lanes.keeps = LaneStage::Keeps::nothing;
  if (least == 1 << stage.decay_bits) lanes.keeps = LaneStage::Keeps::all;
  if (stage.rounding == Rounding::nearest) {
    lanes.rounding = one / 2;
  } else {
    lanes.negative_rounding = one - 1;
  }
  return lanes;
}

bool subtracts(Reset reset) { return reset != Reset::zero && reset != Reset::none; }

/// Returns false if a constant is too large.
bool add_terms(const Adaptation<std::int32_t>& adaptation, LaneNeurons& lanes) {
  std::array<std::int64_t, 3> constants{};
  for (const auto& [to, from, after_spike, factors] : adaptation.terms) {
    LaneSum& sum = lanes.sums.at(static_cast<std::size_t>(to));
    if (from != TermSource::one) {
      sum.products.push_back({from, after_spike, to_lanes(factors)});
      continue;
    }
    (after_spike ? sum.after_spike : sum.always) = to_lanes(factors);
    constants.at(static_cast<std::size_t>(to)) += magnitude(factors);
  }
  return std::ranges::max(constants) <= LaneSum::reach;
}

}  // namespace

std::optional<LaneNeurons> to_lane_neurons(const Population& population) {
  constexpr Features handled = feature::integer_lif | feature::spike_cap | feature::floor |
                               feature::rectified | feature::delta | feature::adaptation;
  if (!uses_only(population, handled)) return std::nullopt;
  LaneNeurons lanes{.voltage_bias = to_lanes(population.voltage_bias)};
  if (population.floor) lanes.floor = to_lanes(*population.floor);
  lanes.drive_window = within(population.drive_bounds, largest_inflow >> population.drive_shift);
  std::int64_t inflow = lanes.drive_window.magnitude() << population.drive_shift;
  if (population.current) {
    lanes.current = to_lane_stage(*population.current);
    if (!lanes.current) return std::nullopt;
    lanes.current->window = within(population.current->bounds, largest_inflow);
    inflow = lanes.current->window.magnitude();
  }

  std::int64_t addend = inflow + magnitude(population.voltage_bias);
  if (const auto& firing = population.firing) {
    const std::int32_t lowest = std::ranges::min(firing->threshold);
    if (lowest < (subtracts(firing->reset) ? 0 : -largest)) return std::nullopt;
    if (subtracts(firing->reset)) addend = std::max(addend, magnitude(firing->threshold));
    lanes.highest_silent = to_lanes(firing->threshold, largest);
    if (firing->comparison == Comparison::ge) {
      for (std::int32_t& potential : lanes.highest_silent) --potential;
    }
    lanes.reset_operand =
        to_lanes(firing->reset == Reset::zero ? firing->reset_value : firing->threshold);
  }
  std::optional<LaneStage> voltage = to_lane_stage(population.voltage);
  if (!voltage || addend > largest) return std::nullopt;
  lanes.voltage = std::move(*voltage);
  // The kernel saturates the voltage itself, because rectifying neurons do so all the time.
  const Bounds& bounds = population.voltage.bounds;
  lanes.voltage.window =
      within(bounds.overflow == Overflow::saturate ? Bounds{} : bounds, largest - addend);
  if (population.adaptation) {
    if (!add_terms(*population.adaptation, lanes)) return std::nullopt;
    lanes.voltage.window = overlap(lanes.voltage.window, Window{-LaneSum::reach, LaneSum::reach});
  }
  return lanes;
}

}  // namespace lifc::engine
