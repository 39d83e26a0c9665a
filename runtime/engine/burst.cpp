#include "runtime/engine/burst.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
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
    const auto [least, most] = std::ranges::minmax(std::span(lanes.keep).first(stage.keep.size()));
    if (truncating && least == most && std::has_single_bit(static_cast<unsigned>(most))) {
      result.decay = BurstStage::Decay::shifting;
      result.shift = LaneStage::decay_bits - std::countr_zero(static_cast<unsigned>(most));
    }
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

bool Constants::repeat(std::size_t period) const {
  return period >= lanes_.size() ||
         std::ranges::equal(std::span(lanes_).subspan(period),
                            std::span(lanes_).first(lanes_.size() - period));
}

std::optional<BurstNeurons> to_burst_neurons(const Population& population, const LaneNeurons& lanes,
                                             std::int64_t largest_drive,
                                             const Lanes<std::int32_t>& feedback,
                                             std::size_t channels) {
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
    neurons.has_current = !feedback.empty() || lanes.current->keeps != LaneStage::Keeps::nothing;
    if (!feedback.empty()) neurons.feedback = {feedback, size, true};
    if (const auto [low, high] = neurons.current.window; !neurons.has_current) {
      neurons.drive_window = overlap(neurons.drive_window, Window{-(-low >> neurons.drive_shift),
                                                                  high >> neurons.drive_shift});
    }
  }
  neurons.period = std::lcm(channels, Constants::largest_group);
  for (const Constants* constants :
       {&neurons.current.keep, &neurons.voltage.keep, &neurons.voltage_bias,
        &neurons.highest_silent, &neurons.reset_operand, &neurons.feedback}) {
    if (!constants->repeat(neurons.period))
      neurons.period = round_up(size, Constants::largest_group);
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
