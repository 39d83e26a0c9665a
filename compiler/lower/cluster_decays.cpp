#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "compiler/lower/lower.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// A neuron's current and voltage decay, or a function of each.
using Pair = std::array<double, 2>;

/// The log of what a steady drive adds up to within a sample. Distances in it say how much a change
/// of decay matters: little near 0, and much near 1.
double log_gain(double decay, std::size_t steps) {
  const auto count = static_cast<double>(std::max<std::size_t>(steps, 2));
  return std::log(decay < 1 ? (1 - std::pow(decay, count)) / (1 - decay) : count);
}

double decay_with(double gain, std::size_t steps) {
  double low = 0;
  double high = 1;
  for (int round = 0; round < 40; ++round) {
    const double middle = (low + high) / 2;
    (log_gain(middle, steps) < gain ? low : high) = middle;
  }
  return low < 1e-9 ? 0 : high;
}

double distance(const Pair& a, const Pair& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]);
}

std::size_t nearest(const std::vector<Pair>& centres, const Pair& point) {
  const auto found = std::ranges::min_element(
      centres, {}, [&](const Pair& centre) { return distance(centre, point); });
  return static_cast<std::size_t>(found - centres.begin());
}

/// Lloyd's k-means over points with their multiplicity, seeded with the farthest points.
std::vector<Pair> k_means(const std::map<Pair, double>& points, std::size_t groups) {
  std::vector<Pair> centres{points.begin()->first};
  while (centres.size() < groups) {
    centres.push_back(std::ranges::max_element(points, {}, [&](const auto& point) {
                        return distance(centres[nearest(centres, point.first)], point.first);
                      })->first);
  }
  for (int round = 0; round < 100; ++round) {
    std::vector<Pair> sums(groups);
    std::vector<double> counts(groups);
    for (const auto& [point, count] : points) {
      const std::size_t group = nearest(centres, point);
      sums[group] = {sums[group][0] + count * point[0], sums[group][1] + count * point[1]};
      counts[group] += count;
    }
    const std::vector<Pair> before = centres;
    for (std::size_t g = 0; g < groups; ++g) {
      if (counts[g] > 0) centres[g] = {sums[g][0] / counts[g], sums[g][1] / counts[g]};
    }
    if (centres == before) break;
  }
  return centres;
}

void cluster(FloatPopulation& population, bool with_current, std::size_t groups, std::size_t steps,
             Notes& notes) {
  std::vector<Pair> gains(population.size);
  std::map<Pair, double> points;
  for (std::size_t i = 0; i < population.size; ++i) {
    gains[i] = {with_current ? log_gain(population.current->keep[i], steps) : 0,
                log_gain(population.voltage.keep[i], steps)};
    ++points[gains[i]];
  }
  if (points.size() <= groups) return;
  const std::vector<Pair> centres = k_means(points, groups);
  std::vector<Pair> decays;
  decays.reserve(groups);
  for (const Pair& centre : centres) {
    decays.push_back({decay_with(centre[0], steps), decay_with(centre[1], steps)});
  }
  double largest_change = 0;
  const auto move = [&](float& decay, double to) {
    largest_change = std::max(largest_change, std::abs(decay - to));
    decay = static_cast<float>(to);
  };
  for (std::size_t i = 0; i < population.size; ++i) {
    const Pair& shared = decays[nearest(centres, gains[i])];
    if (with_current) move(population.current->keep[i], shared[0]);
    move(population.voltage.keep[i], shared[1]);
  }
  notes.push_back(fmt::format(
      "the {} different decays of {} become {}, moving by up to {:.2g}; {} sets how many",
      points.size(), quote(population.name), groups, largest_change, option("decay-groups")));
}

}  // namespace

void cluster_decays(Network& network, std::size_t groups, std::size_t steps, Notes& notes) {
  for (FloatPopulation& population : network.populations) {
    const Form& form = population.form;
    if (form.stock && !form.voltage_in_relay)
      cluster(population, population.current && !form.current_in_relay, groups, steps, notes);
  }
}

}  // namespace lifc
