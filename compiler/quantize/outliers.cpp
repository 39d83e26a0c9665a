#include "compiler/quantize/outliers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/map_weights.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// The neurons of one population differ in range by at most this factor, if so few groups allow.
constexpr double widest_spread = 16;
constexpr std::size_t most_groups = 6;
/// A second projection must cut the variance of some neuron's rounding error this many times.
constexpr double least_gain = 64;
constexpr double infinity = std::numeric_limits<double>::infinity();

std::vector<std::size_t> range_groups(const FloatPopulation& population, const Activity& seen,
                                      std::size_t run) {
  struct Run {
    std::size_t first = 0;
    /// In thresholds. The voltage has four times the drive's room.
    double range = 0;
    bool fires = false;
  };
  std::vector<Run> runs(population.size / run);
  for (std::size_t i = 0; i < population.size; ++i) {
    Run& own = runs[i / run];
    const double range = std::max({seen.drive[i].magnitude(), seen.current[i].magnitude() / 4,
                                   seen.voltage[i].magnitude() / 4});
    own = {i - i % run, std::max(own.range, range / population.firing->threshold[i]),
           own.fires || seen.messages[i].high > 0};
  }
  std::ranges::stable_sort(runs, std::greater(), &Run::range);
  std::vector<std::size_t> groups(population.size);
  std::size_t group = 0;
  double top = runs.front().range;
  for (const Run& own : runs) {
    if (own.fires && own.range * widest_spread < top && group + 1 < most_groups) {
      ++group;
      top = own.range;
    }
    std::fill_n(&groups[own.first], run, group);
  }
  return groups;
}

struct Synapse {
  /// Per level of its source.
  double magnitude = 0;
  /// The mean square of those levels.
  double energy = 0;
};

struct Cut {
  /// The largest magnitude that stays.
  double magnitude = infinity;
  double gain = 1;
};

/// Rounding adds the square of a projection's largest weight, times its sources' energy.
Cut best_cut(std::vector<Synapse>& row) {
  double peak = 0;
  double energy = 0;
  double least = 0;
  for (const Synapse& synapse : row) {
    peak = std::max(peak, synapse.magnitude);
    energy += synapse.energy;
    least += synapse.magnitude * synapse.magnitude * synapse.energy;
  }
  const double whole = peak * peak * energy;
  if (whole <= least_gain * least) return {};
  std::ranges::sort(row, {}, &Synapse::magnitude);
  // Summed from the top, since a difference would lose a small rest to rounding.
  std::vector<double> above(row.size());
  for (std::size_t k = row.size() - 1; k > 0; --k) above[k - 1] = above[k] + row[k].energy;
  Cut best;
  double below = 0;
  for (std::size_t k = 0; k + 1 < row.size(); ++k) {
    below += row[k].energy;
    const double magnitude = row[k].magnitude;
    const double error = magnitude * magnitude * below + peak * peak * above[k];
    if (magnitude < row[k + 1].magnitude && error * best.gain < whole)
      best = {magnitude, whole / error};
  }
  return best;
}

/// A projection's sources, as `map_weights` shows them.
struct Sources {
  std::vector<double> levels;
  std::vector<double> energy;

  Sources(const FloatProjection& projection, const std::vector<Input>& inputs,
          const Activity& activity) {
    const auto* conv = std::get_if<ConvWeights<float>>(&projection.weights);
    const std::size_t size = activity.mean_square.size();
    const std::size_t run = conv != nullptr ? size / conv->geometry.in_channels : 1;
    levels.resize(size);
    energy.resize(size);
    for (std::size_t j = 0; j < size; ++j) {
      levels[j] =
          is_input(projection.source) ? inputs[input_index(projection.source)].scale_of(j) : 1;
      energy[j - j % run] += activity.mean_square[j] * levels[j] * levels[j];
    }
  }
};

/// Returns each target's cut, or none if no cut is worth a projection.
std::vector<double> find_cuts(const Weights<float>& weights, const Sources& sources) {
  std::vector<double> cuts(target_count(weights), infinity);
  std::vector<Synapse> row;
  const auto add = [&](std::size_t j, double weight) {
    if (weight != 0) row.push_back({std::abs(weight) / sources.levels[j], sources.energy[j]});
  };
  const auto* conv = std::get_if<ConvWeights<float>>(&weights);
  const std::size_t run = conv != nullptr ? cuts.size() / conv->geometry.out_channels : 1;
  bool worth = false;
  for (std::size_t i = 0; i < cuts.size(); i += run) {
    row.clear();
    if (conv == nullptr) for_each_synapse(weights, i, add);
    for (std::size_t k = 0; conv != nullptr && k < conv->geometry.kernel_size(); ++k) {
      const std::size_t stored = i / run * conv->geometry.kernel_size() + k;
      add(first_source(conv->geometry, stored), conv->values[stored]);
    }
    const Cut cut = best_cut(row);
    if (cut.gain >= 4) cuts[i] = cut.magnitude;
    worth = worth || cut.gain >= least_gain;
  }
  return worth ? cuts : std::vector<double>{};
}

}  // namespace

bool split_by_range(Network& network, const Profile& measured, Notes& notes) {
  const std::size_t count = network.populations.size();
  std::vector<std::vector<std::size_t>> groups(count);
  bool splits = false;
  for (std::size_t p = 0; p < count; ++p) {
    const FloatPopulation& population = network.populations[p];
    if (!needs_one_threshold(population)) continue;
    groups[p] = range_groups(population, measured.populations[p], channel_size(network, p));
    splits = splits || std::ranges::max(groups[p]) > 0;
  }
  if (splits)
    split_populations(network, groups, "since their ranges differ too much for one threshold",
                      notes);
  return splits;
}

void split_large_weights(Network& network, const Target& target, const std::vector<Input>& inputs,
                         const Profile& profile, Notes& notes) {
  // So much of the drive's range is to spare before the other weights' sums grow coarse.
  const double spare =
      std::max(std::ldexp(target.formats.drive.max, -target.formats.spare_bits - 16), 1.0);
  for (std::size_t k = 0, count = network.projections.size(); k < count; ++k) {
    FloatProjection& projection = network.projections[k];
    if (sends_graded(network, projection.source)) continue;
    const Activity& source = profile.of(projection.source);
    const Sources sources(projection, inputs, source);
    const std::vector<double> cuts = find_cuts(projection.weights, sources);
    if (cuts.empty()) continue;
    const auto is_large = [&](std::size_t i, std::size_t j, double weight) {
      return std::abs(weight) / sources.levels[j] > cuts[i];
    };
    const bool is_conv = is_convolution(projection.weights);
    FloatProjection large = projection;
    large.weights = map_weights<float>(
        projection.weights, [&](auto i, auto j, float w) { return is_large(i, j, w) ? w : 0; });
    // A kernel may have no shift of its own.
    large.weights =
        is_conv ? to_sparse(large.weights) : sparse_if_smaller(std::move(large.weights));
    std::size_t limited = 0;
    large.weights = map_weights<float>(large.weights, [&](auto i, auto j, double w) {
      const double most = spare * profile.populations[projection.target].drive[i].magnitude() /
                          source.messages[j].magnitude();
      if (source.mean_square[j] > 0 || !(std::abs(w) > most)) return static_cast<float>(w);
      ++limited;
      return static_cast<float>(std::copysign(most, w));
    });
    projection.weights = map_weights<float>(
        projection.weights, [&](auto i, auto j, float w) { return is_large(i, j, w) ? 0 : w; });
    if (!is_conv) projection.weights = sparse_if_smaller(std::move(projection.weights));
    notes.push_back(fmt::format("the largest weights of {} get a projection of their own",
                                quote(projection.name)));
    if (limited > 0) {
      notes.back() += fmt::format(
          "; {} from sources that were idle in calibration are limited to their neurons' range",
          counted(limited, "weight"));
    }
    network.projections.push_back(std::move(large));
  }
}

}  // namespace lifc
