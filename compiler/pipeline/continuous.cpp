#include "compiler/pipeline/continuous.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/quantize/input_levels.h"
#include "compiler/quantize/profile.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// So many samples are left at least, to fit and to judge on.
constexpr std::size_t fewest_joined = 32;
constexpr std::size_t most_values = std::size_t{1} << 25;

/// Returns the steps after which the slowest neuron has forgotten its start.
double settling_steps(const Network& network) {
  float keep = 0;
  for (const FloatPopulation& population : network.populations) {
    keep = std::max(keep, std::ranges::max(population.voltage.keep));
    if (population.current) keep = std::max(keep, std::ranges::max(population.current->keep));
  }
  return 5 / std::max(1.0 - keep, 1e-4);
}

}  // namespace

CompileOptions with_joined_windows(const Network& network, CompileOptions options) {
  if (!options.calibration) return options;
  const Samples<float>& windows = *options.calibration;
  const std::size_t count =
      std::clamp<std::size_t>(most_values / (windows.steps * windows.width), 1, windows.count);
  const auto wanted = static_cast<std::size_t>(
      std::max(4.0, std::ceil(settling_steps(network) / static_cast<double>(windows.steps))));
  const std::size_t each = std::min({wanted, count / fewest_joined, limits::steps / windows.steps});
  if (each < 2) return options;
  auto joined = Samples<float>::zeros(count / each, each * windows.steps, windows.width);
  for (std::size_t k = 0; k < joined.count * each; ++k) {
    for (std::size_t step = 0; step < windows.steps; ++step) {
      std::ranges::copy(windows.at(k * windows.count / count, step),
                        joined.at(k / each, k % each * windows.steps + step).begin());
    }
  }
  options.steps = joined.steps;
  options.calibration = std::move(joined);
  return options;
}

void require_bounded(const Network& network, const CompileOptions& options, Notes& notes) {
  std::vector<Input> inputs;
  for (std::size_t k = 0; k < network.inputs.size(); ++k) {
    const Samples<float> data =
        options.calibration ? options.calibration->columns(first_column(network, from_input(k)),
                                                           network.inputs[k].size())
                            : Samples<float>();
    const auto range =
        options.input_ranges.contains(k) ? std::optional(options.input_ranges.at(k)) : std::nullopt;
    inputs.push_back(choose_input_levels(network, k, options.calibration ? &data : nullptr, range,
                                         default_input_bits));
  }
  const std::optional<Growth> growth = find_growth(network, inputs);
  if (!growth) return;
  const std::string finding = fmt::format(
      "neuron {} of {} can {} without bound, if input within its range lasts long enough",
      growth->neuron, quote(network.populations[growth->population].name),
      growth->falls ? "fall" : "rise");
  if (options.allows_growth) return notes.push_back(finding + "; it then overflows");
  throw Error(finding,
              fmt::format("train it with a leak{}, or compile for samples of a fixed length; {} "
                          "accepts that it overflows then",
                          growth->falls ? fmt::format(" or a floor (see {})", option("floor")) : "",
                          option("allow-loss")));
}

}  // namespace lifc
