#include "compiler/quantize/input_levels.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/passes/edit.h"
#include "compiler/quantize/influence.h"

namespace lifc {
namespace {

/// Scales per channel must cut the variance of the rounding errors this many times.
constexpr double least_gain = 9;

bool is_whole(double level) { return std::abs(level - std::rint(level)) <= 1e-6 * std::abs(level); }

bool on_grid(const std::vector<float>& values, double levels_per_unit) {
  return std::ranges::all_of(values,
                             [&](float value) { return is_whole(value * levels_per_unit); });
}

/// Later data will pass the calibration's extremes, unless those are a natural end such as 1.
RealRange widen(RealRange seen, bool whole_numbers, double max_level) {
  if (whole_numbers) {
    if (std::max(seen.high, -seen.low) == 1) return seen;
    const auto grow = [&](double end) { return std::max(end, std::min(4 * end, max_level)); };
    return {-grow(-seen.low), grow(seen.high)};
  }
  const auto grow = [](double end) { return end > 0.8 && end <= 1 ? 1 : 1.25 * end; };
  return {-grow(-seen.low), grow(seen.high)};
}

Input one_scale(const FloatInput& input, const Samples<float>* calibration,
                std::optional<RealRange> range, double max_level) {
  const bool whole_numbers = calibration != nullptr && on_grid(calibration->values, 1);
  if (!range && calibration != nullptr) {
    const auto [least, most] = std::ranges::minmax(calibration->values);
    const RealRange seen{std::min(least, 0.0F), std::max(most, 0.0F)};
    if (seen.low < seen.high) range = widen(seen, whole_numbers, max_level);
  }
  const double low = std::min(range.value_or(unit_range).low, 0.0);
  const double high = std::max(range.value_or(unit_range).high, 0.0);
  const double finest = max_level / std::max(high, -low);
  double levels_per_unit = finest;
  if (whole_numbers && finest >= 1) {
    levels_per_unit = 1;
  } else if (calibration != nullptr) {
    for (const double grid :
         {255 * std::floor(finest / 255), std::exp2(std::floor(std::log2(finest)))}) {
      if (grid > 0 && on_grid(calibration->values, grid)) {
        levels_per_unit = grid;
        break;
      }
    }
  }
  return {.shape = input.shape,
          .levels_per_unit = {levels_per_unit},
          .min = static_cast<std::int32_t>(std::floor(low * levels_per_unit + 1e-6)),
          .max = static_cast<std::int32_t>(std::ceil(high * levels_per_unit - 1e-6)),
          .constant = calibration != nullptr && calibration->constant,
          .name = input.name};
}

/// Consecutive inputs that must share a scale.
struct Channel {
  RealRange seen{0, 0};
  bool whole_numbers = true;
  /// Sums over its inputs: of their mean squares, and of their squared influences.
  double energy = 0;
  double squared_influence = 0;
  /// The largest of its inputs' influences.
  double influence = 0;
  /// The magnitude that it must hold, and the one that its highest level stands for.
  double peak = 0;
  double reach = 0;
};

std::vector<Channel> measure_channels(const Network& network, std::size_t first,
                                      const Samples<float>& data, std::size_t run,
                                      double max_level) {
  std::vector<Channel> channels(data.width / run);
  const double weight = static_cast<double>(data.width) / static_cast<double>(data.values.size());
  for (const float* value = data.values.data(); value != data.values.data() + data.values.size();) {
    for (Channel& channel : channels) {
      for (const float* end = value + run; value != end; ++value) {
        channel.seen = {std::min<double>(channel.seen.low, *value),
                        std::max<double>(channel.seen.high, *value)};
        channel.whole_numbers = channel.whole_numbers && is_whole(*value);
        channel.energy += weight * *value * *value;
      }
    }
  }
  std::vector<double> peaks(first);
  for (Channel& channel : channels) {
    const RealRange range = widen(channel.seen, channel.whole_numbers, max_level);
    channel.peak = std::max(range.high, -range.low);
    peaks.insert(peaks.end(), run, channel.peak);
  }
  peaks.resize(network.input_size());
  const std::vector<double> influence = input_influence(network, peaks);
  for (std::size_t j = first; j < first + data.width; ++j) {
    Channel& channel = channels[(j - first) / run];
    channel.influence = std::max(channel.influence, influence[j]);
    channel.squared_influence += influence[j] * influence[j];
  }
  return channels;
}

/// A wider reach makes a channel's levels coarser and its weights finer. Each gets the reach at
/// which its weights are as large as any, but a weak one only part of that.
void balance_reaches(std::vector<Channel>& channels) {
  double strongest = 0;
  for (const Channel& channel : channels)
    strongest = std::max(strongest, channel.influence * channel.peak);
  std::vector<double> reaches;
  for (Channel& channel : channels) {
    if (channel.peak == 0) continue;
    const double even = channel.influence > 0 ? strongest / channel.influence : 8 * channel.peak;
    channel.reach = std::max(std::sqrt(channel.peak * even), std::min(even, 8 * channel.peak));
    reaches.push_back(channel.reach);
  }
  std::ranges::sort(reaches);
  for (Channel& channel : channels) {
    if (channel.peak > 0) continue;
    channel.reach = std::max(reaches[reaches.size() / 2],
                             channel.influence > 0 ? strongest / channel.influence : 0);
  }
}

/// Returns the variance that rounding the input and its weights adds, up to a common factor.
template <class ReachOf>
double rounding_noise(const std::vector<Channel>& channels, double max_level, ReachOf reach_of) {
  constexpr double weight_levels = 64;
  double of_input = 0;
  double largest_weight = 0;
  double energy = 0;
  for (const Channel& channel : channels) {
    if (channel.peak == 0) continue;
    const double reach = reach_of(channel);
    of_input += channel.squared_influence * std::pow(reach / max_level, 2);
    largest_weight = std::max(largest_weight, channel.influence * reach);
    energy += channel.energy / (reach * reach);
  }
  return of_input + std::pow(largest_weight / weight_levels, 2) * energy;
}

}  // namespace

bool is_exact(const Input& input, const Samples<float>& samples) {
  return input.has_one_scale() && on_grid(samples.values, input.scale_of(0));
}

Input choose_input_levels(const Network& network, std::size_t k, const Samples<float>* calibration,
                          std::optional<RealRange> range, int bits) {
  const double max_level = std::exp2(bits) - 1;
  Input input = one_scale(network.inputs[k], calibration, range, max_level);
  if (calibration == nullptr || range || is_exact(input, *calibration)) return input;

  const std::size_t run = channel_size(network, from_input(k));
  std::vector<Channel> channels =
      measure_channels(network, first_column(network, from_input(k)), *calibration, run, max_level);
  balance_reaches(channels);
  const double common = max_level / input.scale_of(0);
  if (rounding_noise(channels, max_level, [&](const Channel&) { return common; }) <=
      least_gain * rounding_noise(channels, max_level, std::mem_fn(&Channel::reach))) {
    return input;
  }
  input.levels_per_unit.clear();
  for (const Channel& channel : channels) {
    double scale = max_level / channel.reach;
    if (channel.whole_numbers && channel.peak > 0 && channel.peak <= max_level)
      scale = std::max(std::floor(scale), 1.0);
    input.levels_per_unit.insert(input.levels_per_unit.end(), run, scale);
  }
  input.min = input.min < 0 ? -static_cast<std::int32_t>(max_level) : 0;
  input.max = input.max > 0 ? static_cast<std::int32_t>(max_level) : 0;
  return input;
}

}  // namespace lifc
