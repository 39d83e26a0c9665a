#include "compiler/tuning/tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/judge.h"
#include "compiler/tuning/compensation.h"
#include "models/network/symbolic.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Trains are compared over this many steps at most.
constexpr std::size_t longest_train = 32;
/// A node with more kinds of neuron than this is only rounded.
constexpr std::size_t most_kinds = 2048;

/// The decays that hardware can hold: whole steps of 2^-bits, up to `most` of them.
struct DecayGrid {
  int bits = 0;
  int most = 0;

  float at(double steps) const {
    return static_cast<float>(std::ldexp(std::clamp<double>(steps, 0, most), -bits));
  }
  float nearest(float decay) const { return at(std::rint(std::ldexp(decay, bits))); }
};

DecayGrid grid_of(const StageFormat& format, std::optional<int> decay_bits) {
  const int bits = decay_bits.value_or(format.decay_bits);
  return {bits, format.max_keep >> (format.decay_bits - bits)};
}

/// Returns the grids of a population's current and voltage.
std::pair<DecayGrid, DecayGrid> grids_of(const Network& network, std::size_t p,
                                         const Target& target, std::optional<int> decay_bits) {
  const DecayGrid current = grid_of(target.formats.current, decay_bits);
  const DecayGrid voltage = grid_of(target.formats.voltage, decay_bits);
  const Form& form = network.populations[p].form;
  if (!form.stock) return {current, voltage};
  const int weight_bits = std::min(voltage.bits, -target.formats.weights.min_shift);
  const DecayGrid relay{weight_bits, 1 << weight_bits};
  return {form.current_in_relay ? relay : current, form.voltage_in_relay     ? relay
                                                   : form.voltage_in_current ? current
                                                                             : voltage};
}

/// The neurons that behave alike, in units of their thresholds.
using Kinds = std::map<UnitNeuron, std::vector<std::size_t>>;
/// By the voltage decay that they must share.
using Groups = std::map<float, Kinds>;

/// Returns nothing for a population that cannot be tuned.
Groups find_groups(const FloatPopulation& population, const FloatPopulation& clustered,
                   bool one_kind_only) {
  const auto& firing = population.firing;
  if (!firing || !uses_only(population, symbolic_features & ~feature::spike_counts) ||
      std::ranges::min(firing->threshold) <= 0)
    return {};
  Groups groups;
  std::size_t kinds = 0;
  for (std::size_t i = 0; i < population.size; ++i) {
    const double threshold = firing->threshold[i];
    const UnitNeuron kind{population.current_keep(i),
                          population.voltage.keep[i],
                          population.voltage_bias[i] / threshold,
                          population.voltage.initial[i] / threshold,
                          firing->reset_value[i] / threshold,
                          firing->reset};
    auto& members = groups[clustered.voltage.keep[i]][kind];
    if (members.empty() && ++kinds > most_kinds) return {};
    members.push_back(i);
  }
  return one_kind_only && groups.size() == 1 && kinds > 1 ? Groups{} : groups;
}

/// Tries the voltage decays around the nearest, each with its best compensation for every kind.
void tune_group(const Kinds& kinds, const FloatPopulation& population, const DecayGrid& grid,
                std::size_t steps, const DriveDistribution& drives, Tuning& tuning) {
  const double nearest = std::ldexp(tuning.voltage_decay[kinds.begin()->second.front()], grid.bits);
  double least = std::numeric_limits<double>::infinity();
  for (const int change : {0, -1, 1}) {
    const float decay = grid.at(nearest + change);
    if (change != 0 && (decay == grid.at(nearest) || least < 1e-5)) continue;
    double total = 0;
    std::vector<Compensation> compensations;
    for (const auto& [kind, members] : kinds) {
      throw_if_interrupted();
      UnitNeuron rounded = kind;
      rounded.voltage_decay = decay;
      if (population.current) rounded.current_decay = tuning.current_decay[members.front()];
      const UnitTrains wanted = unit_trains(kind, steps);
      const UnitTrains table = unit_trains(rounded, steps);
      compensations.push_back(best_compensation(wanted, table, drives));
      total += static_cast<double>(members.size()) *
               mismatch(wanted, table, compensations.back(), drives);
    }
    if (total >= least) continue;
    least = total;
    const Compensation* compensation = compensations.data();
    for (const auto& [kind, members] : kinds) {
      for (const std::size_t i : members) {
        tuning.voltage_decay[i] = decay;
        tuning.threshold_factor[i] = static_cast<float>(compensation->factor);
        tuning.bias[i] = static_cast<float>(compensation->bias * population.firing->threshold[i]);
      }
      ++compensation;
    }
  }
}

DriveDistribution distribution_of(const FloatPopulation& population, const MeanDrives& drives,
                                  std::size_t p) {
  std::vector<float> relative = drives.empty() ? std::vector<float>{} : drives[p].values;
  for (std::size_t k = 0; k < relative.size(); ++k)
    relative[k] /= population.firing->threshold[k % population.size];
  return DriveDistribution(relative);
}

}  // namespace

std::vector<TuningChoice> choose_tunings(const Network& network, const Network& clustered,
                                         const Target& target, const TuningOptions& options,
                                         Notes& notes) {
  std::vector<TuningChoice> choices;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    const FloatPopulation& population = network.populations[p];
    if (is_junction(population)) continue;
    const FloatPopulation& shared = clustered.populations[p];
    const auto grids = grids_of(network, p, target, options.decay_bits);
    const DecayGrid& grid = grids.second;
    const Tuning rounded{
        population.name,
        per_neuron(shared.current ? shared.size : 0,
                   [&](auto i) { return grids.first.nearest(shared.current_keep(i)); }),
        per_neuron(population.size, [&](auto i) { return grid.nearest(shared.voltage.keep[i]); }),
        std::vector(population.size, 1.0F), std::vector(population.size, 0.0F)};
    if (std::ranges::max(population.voltage.keep) == 1 && grid.nearest(1) < 1) {
      notes.push_back(fmt::format("{} has a decay of 1, which becomes at most {}/{}",
                                  quote(population.name), grid.most, 1 << grid.bits));
    }
    TuningChoice& choice = choices.emplace_back(TuningChoice{p, rounded, rounded});

    // Thresholds that came to differ within a channel could cost a convolution its form.
    const bool shares_kernels =
        population.form.rigid_kernels &&
        std::ranges::any_of(network.projections, [&](const FloatProjection& projection) {
          return projection.target == p && is_convolution(projection.weights);
        });
    const Groups groups =
        options.search ? find_groups(population, shared, shares_kernels) : Groups{};
    if (groups.empty()) continue;
    const DriveDistribution drives = distribution_of(population, options.drives, p);
    for (const auto& [decay, kinds] : groups) {
      tune_group(kinds, population, grid, std::min(options.steps, longest_train), drives,
                 choice.tuned);
    }
  }
  return choices;
}

void keep_better_tunings(const Network& network, const Samples<float>& samples, std::size_t threads,
                         std::vector<TuningChoice>& choices) {
  const auto is_tuned = [](const TuningChoice& choice) { return choice.tuned != choice.rounded; };
  if (samples.count == 0 || std::ranges::none_of(choices, is_tuned)) return;
  Judge judge(network, samples, threads);
  Network changed = network;
  const auto apply = [&](const TuningChoice& choice, const Tuning& tuning) {
    FloatPopulation& population = changed.populations[choice.population];
    population = network.populations[choice.population];
    apply_tuning(population, tuning);
  };
  for (const TuningChoice& choice : choices) apply(choice, choice.rounded);
  for (TuningChoice& choice : choices) {
    if (!is_tuned(choice)) continue;
    std::vector<bool> is_final(network.populations.size());
    std::fill_n(is_final.begin(), choice.population, true);
    judge.settle(changed, is_final);
    const double when_rounded = judge.errors(changed, {choice.population})[0];
    apply(choice, choice.tuned);
    if (!(judge.errors(changed, {choice.population})[0] < when_rounded))
      apply(choice, choice.tuned = choice.rounded);
  }
}

void apply_tuning(FloatPopulation& population, const Tuning& tuning) {
  if (population.current) population.current->keep = tuning.current_decay;
  population.voltage.keep = tuning.voltage_decay;
  if (!population.firing) return;
  for (auto* values : {&population.firing->threshold, &population.firing->reset_value,
                       &population.voltage_bias, &population.voltage.initial}) {
    std::ranges::transform(*values, tuning.threshold_factor, values->begin(), std::multiplies());
  }
  add_bias(population, 0, tuning.bias);
}

}  // namespace lifc
