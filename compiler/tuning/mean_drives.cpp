#include <algorithm>

#include "compiler/tuning/tuning.h"
#include "models/simulate/simulate.h"

namespace lifc {
namespace {

constexpr std::size_t most_samples = 256;
constexpr std::size_t most_neuron_steps = std::size_t{1} << 22;

}  // namespace

MeanDrives mean_drives(const Network& network, const Samples<float>& samples, std::size_t usable) {
  const std::size_t count =
      std::clamp<std::size_t>(most_neuron_steps / (neuron_count(network) * samples.steps), 1,
                              std::min(most_samples, usable));
  MeanDrives drives;
  for (const FloatPopulation& population : network.populations) {
    drives.push_back(Samples<float>::zeros(count, samples.steps, population.size, true));
  }
  const FloatSimulator simulator(network);
  const float weight = 1 / static_cast<float>(samples.steps);
  std::size_t k = 0;
  const auto simulate = simulator.observer(samples, [&](const FloatStep& now) {
    const std::span<float> mean = drives[now.population].at(k, 0);
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += weight * now.drive[i];
  });
  for (; k < count; ++k) simulate(k * usable / count, k * usable / count + 1);
  return drives;
}

}  // namespace lifc
