#include "compiler/quantize/calibration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/quantize/influence.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Weights fitted to fewer samples follow their noise.
constexpr std::size_t fewest_samples_to_fit = 16;
/// An outlier exceeds the others this many times, and at most one sample in `outlier_rarity` is
/// one.
constexpr double outlier_ratio = 8;
constexpr std::size_t outlier_rarity = 16;

/// Returns the largest of the values once as many as could be outliers are left out.
double usual_peak(std::vector<double> values) {
  const auto rank =
      values.begin() + std::max<std::ptrdiff_t>(std::ssize(values) / outlier_rarity, 1);
  std::nth_element(values.begin(), rank, values.end(), std::greater());
  return *rank;
}

/// Returns, per sample and input, the value of the largest magnitude.
Samples<float> extremes_of(const Samples<float>& samples) {
  auto extremes = Samples<float>::zeros(samples.count, 1, samples.width);
  for (std::size_t k = 0; k < samples.count; ++k) {
    const std::span<float> row = extremes.at(k, 0);
    for (std::size_t step = 0; step < (samples.constant ? 1 : samples.steps); ++step) {
      std::ranges::transform(row, samples.at(k, step), row.begin(),
                             [](float a, float b) { return std::abs(b) > std::abs(a) ? b : a; });
    }
  }
  return extremes;
}

void check_input(const Samples<float>& samples, const RealRange* range, const std::string& name) {
  const std::size_t active = samples.values.size() - std::ranges::count(samples.values, 0.0F);
  if (active == 0) {
    throw Error(name + " is all zero, so it shows nothing of the network's ranges",
                fmt::format("give {} typical input, and check the step that saved it",
                            option("calibrate")));
  }
  if (!range) return;
  const std::size_t outside = std::ranges::count_if(samples.values, [&](double value) {
    return value < 1.01 * std::min(range->low, 0.0) || value > 1.01 * std::max(range->high, 0.0);
  });
  if (2 * outside <= active) return;
  const auto [least, most] = std::ranges::minmax(samples.values);
  throw Error(
      fmt::format(
          "{} spans {:.4g} to {:.4g}, and {}% of its values other than 0 lie outside {} {:g}:{:g}",
          name, least, most, 100 * outside / active, option("input-range"), range->low,
          range->high),
      fmt::format("scale the data as in training with {}, or widen or leave out the range",
                  option("input-scale")));
}

/// Returns the range that is given for each value of a step.
std::vector<std::optional<RealRange>> by_column(const Network& network, const InputRanges& ranges) {
  std::vector<std::optional<RealRange>> columns(network.input_size());
  for (const auto& [k, range] : ranges)
    std::fill_n(&columns[first_column(network, from_input(k))], network.inputs[k].size(), range);
  return columns;
}

}  // namespace

void check_calibration(const Network& network, const Samples<float>& samples,
                       const InputRanges& ranges) {
  for (std::size_t k = 0; k < network.inputs.size(); ++k) {
    const FloatInput& input = network.inputs[k];
    check_input(
        samples.columns(first_column(network, from_input(k)), input.size()),
        ranges.contains(k) ? &ranges.at(k) : nullptr,
        "the calibration data" + (network.inputs.size() > 1 ? " of " + quote(input.name) : ""));
  }
}

Samples<float> without_outliers(const Network& network, const Samples<float>& samples,
                                const InputRanges& ranges, Notes& notes) {
  if (samples.count < 4) return samples;
  const Samples<float> extremes = extremes_of(samples);
  std::vector<double> usual(samples.width);
  std::vector<double> column(samples.count);
  for (std::size_t j = 0; j < samples.width; ++j) {
    for (std::size_t k = 0; k < samples.count; ++k) column[k] = std::abs(extremes.at(k, 0)[j]);
    usual[j] = usual_peak(column);
  }
  // Inputs may differ in their units, so a value counts by what it does to the neurons.
  const std::vector<double> influence = input_influence(network, usual);
  std::vector<std::size_t> loudest(samples.count);
  std::vector<double> effects(samples.count);
  for (std::size_t k = 0; k < samples.count; ++k) {
    for (std::size_t j = 0; j < samples.width; ++j) {
      const double effect = influence[j] * std::abs(extremes.at(k, 0)[j]);
      if (effect <= effects[k]) continue;
      effects[k] = effect;
      loudest[k] = j;
    }
  }
  const double limit = outlier_ratio * usual_peak(effects);
  const double usual_value = std::ranges::max(usual);
  Samples<float> kept = samples.slice(0, 0);
  kept.values.reserve(samples.values.size());
  const auto given = by_column(network, ranges);
  std::size_t worst = 0;
  double worst_effect = 0;
  for (std::size_t k = 0; k < samples.count; ++k) {
    const float value = extremes.at(k, 0)[loudest[k]];
    const std::optional<RealRange>& range = given[loudest[k]];
    // A rare input with large weights is no outlier, if its values are like the others'.
    const double own_usual = usual[loudest[k]] > 0 ? usual[loudest[k]] : usual_value;
    const bool is_outlier = limit > 0 && effects[k] > limit &&
                            std::abs(value) > outlier_ratio * own_usual &&
                            !(range && range->low <= value && value <= range->high);
    if (!is_outlier) {
      kept.append(samples, k);
    } else if (effects[k] > worst_effect) {
      worst_effect = effects[worst = k];
    }
  }
  if (kept.count == samples.count) return kept;
  notes.push_back(fmt::format(
      "calibration leaves out {} with a value far beyond the others', such as {:.4g} on input {}; "
      "if such values are real, cover them with {} and more {}",
      counted(samples.count - kept.count, "sample"), extremes.at(worst, 0)[loudest[worst]],
      loudest[worst], option("input-range"), option("input-bits")));
  return kept;
}

std::size_t most_compared(const Network& network, std::size_t steps) {
  std::size_t values = neuron_count(network);
  for (const Output& output : network.outputs)
    values += output.decoder == Decoder::none ? steps * network.taps[output.tap].size : 0;
  return std::max<std::size_t>((std::size_t{1} << 23) / values, 4);
}

Calibration divide(const Network& network, const Samples<float>& samples, Notes& notes) {
  const std::size_t most = most_compared(network, samples.steps);
  if (samples.count < fewest_samples_to_fit) {
    notes.push_back(fmt::format(
        "fewer than {} calibration samples give only ranges, so weights are rounded to nearest",
        fewest_samples_to_fit));
    return {samples, 0, samples.slice(0, std::min(samples.count, most))};
  }
  const std::size_t held =
      std::min(std::max(samples.count / 8, std::min<std::size_t>(samples.count / 4, 64)), most);
  // The draw is seeded rather than regular, since files often take the classes in turn.
  const std::vector<bool> is_held = Random(0).choose(held, samples.count);
  Calibration result{samples.slice(0, 0), samples.count - held};
  result.all.values.reserve(samples.values.size());
  for (const bool wanted : {false, true}) {
    for (std::size_t k = 0; k < samples.count; ++k) {
      if (is_held[k] == wanted) result.all.append(samples, k);
    }
  }
  result.judged = result.all.slice(result.fitted, held);
  return result;
}

Calibration probes(const Network& network, std::size_t steps, const InputRanges& ranges) {
  constexpr std::size_t most = 32;
  constexpr std::size_t most_work = std::size_t{1} << 30;
  const std::size_t width = network.input_size();
  std::size_t work = 64 * width + 16 * neuron_count(network);
  for (const FloatProjection& projection : network.projections) {
    const auto* conv = std::get_if<ConvWeights<float>>(&projection.weights);
    work += conv != nullptr ? conv->geometry.targets() * conv->geometry.kernel_size()
                            : stored_values(projection.weights).size();
  }
  const std::size_t count =
      std::min({most, most_work / work / steps, most_compared(network, steps)});
  auto noise = Samples<float>::zeros(count, steps, width);
  const auto given = by_column(network, ranges);
  Random random(0);
  for (std::size_t k = 0; k < count; ++k) {
    // The samples grow sparser, and every other one is static.
    const double density = 1 - static_cast<double>(k) / static_cast<double>(count);
    for (std::size_t step = 0; step < steps; ++step) {
      for (std::size_t j = 0; j < width; ++j) {
        const RealRange range = given[j].value_or(unit_range);
        const double value = random.chance(density) ? random.real(range.low, range.high) : 0;
        noise.at(k, step)[j] =
            k % 2 == 0 && step > 0 ? noise.at(k, 0)[j] : static_cast<float>(value);
      }
    }
  }
  return {noise, 0, noise};
}

}  // namespace lifc
