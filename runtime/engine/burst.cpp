#include "runtime/engine/burst.h"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace lifc::engine {
namespace {

BurstStage to_burst_stage(const Stage& stage, const LaneStage& lanes) {
  BurstStage result{.keep = {lanes.keep, stage.keep.size(), true},
                    .rounding = lanes.rounding,
                    .negative_rounding = lanes.negative_rounding,
                    .window = {std::max(lanes.window.low, stage.bounds.min),
                               std::min(lanes.window.high, stage.bounds.max)}};
  if (lanes.keeps != LaneStage::Keeps::all) {
    const bool truncating = stage.rounding == Rounding::toward_zero &&
                            std::ranges::max(lanes.keep) < 1 << LaneStage::decay_bits;
    result.decay = truncating ? BurstStage::Decay::truncating : BurstStage::Decay::general;
  }
  return result;
}

/// Returns whether a voltage without a current stage never leaves `window`. If its magnitude is at
/// most M, the next one is at most M * keep + 1 + drive + threshold, or a reset value.
bool stays_within(const Window& window, const Population& population, const LaneNeurons& lanes,
                  std::int64_t largest_drive) {
  constexpr std::int64_t one = 1 << LaneStage::decay_bits;
  const std::int64_t reach = std::min<std::int64_t>(-std::int64_t{window.low}, window.high);
  for (std::size_t i = 0; i < population.size; ++i) {
    const std::int64_t operand = std::abs(std::int64_t{lanes.reset_operand[i]});
    const std::int64_t loss = reach * (one - lanes.voltage.keep[i]) / one;
    if (std::abs(std::int64_t{population.voltage.initial[i]}) > reach ||
        loss < 1 + largest_drive + operand)
      return false;
  }
  return true;
}

}  // namespace

Constants::Constants(const Lanes<std::int32_t>& lanes, std::size_t size, bool may_share) {
  const auto [least, most] = std::ranges::minmax(std::span(lanes).first(size));
  if (may_share && least == most) {
    lanes_.assign(largest_group, least);
  } else {
    lanes_ = lanes;
    mask_ = ~std::size_t{0};
  }
}

std::optional<BurstNeurons> to_burst_neurons(const Population& population, const LaneNeurons& lanes,
                                             std::int64_t largest_drive) {
  const auto& firing = population.firing;
  constexpr Features handled = feature::integer_lif & ~(feature::graded | feature::spike_counts);
  if (!firing || !uses_only(population, handled)) return std::nullopt;
  const std::size_t size = population.size;
  const bool unbiased =
      std::ranges::count(population.voltage_bias, 0) == std::ssize(firing->threshold);
  // The padding must stay at zero and silent.
  BurstNeurons neurons{.width = padded(size),
                       .drive_window = lanes.drive_window,
                       .drive_shift = population.drive_shift,
                       .voltage = to_burst_stage(population.voltage, lanes.voltage),
                       .voltage_bias = {lanes.voltage_bias, size, unbiased},
                       .highest_silent = {lanes.highest_silent, size, lanes.highest_silent[0] >= 0},
                       .reset_operand = {lanes.reset_operand, size, true}};
  if (population.current && lanes.current) {
    neurons.current = to_burst_stage(*population.current, *lanes.current);
  }
  if (firing->reset == Reset::subtract_delayed) {
    // One check before the subtraction then covers the value after it.
    neurons.voltage.window.low += std::ranges::max(firing->threshold);
    if (neurons.voltage.window.low > 0) return std::nullopt;
  }
  neurons.plain = unbiased && !population.current && population.drive_shift == 0 &&
                  neurons.voltage.decay != BurstStage::Decay::general &&
                  -largest_drive >= lanes.drive_window.low &&
                  largest_drive <= lanes.drive_window.high;
  neurons.safe_voltage =
      neurons.plain && stays_within(neurons.voltage.window, population, lanes, largest_drive);
  return neurons;
}

}  // namespace lifc::engine
