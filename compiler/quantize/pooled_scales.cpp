#include "compiler/quantize/pooled_scales.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "compiler/passes/edit.h"

namespace lifc {
namespace {

/// Every target's wiring holds this many steps of either sign.
constexpr double most_steps = 127;
/// A weight that cannot be made whole gets at least this many.
constexpr double least_rounded_steps = 32;

/// Sets of neurons that share a scale.
class Ties {
 public:
  Ties(std::size_t size, std::size_t run) : leaders_(size) {
    for (std::size_t j = 0; j < size; ++j) leaders_[j] = j - j % run;
  }

  void join(std::size_t a, std::size_t b) { leaders_[leader(a)] = leader(b); }

  void lower_to_least(std::vector<double>& scales) {
    for (std::size_t j = 0; j < scales.size(); ++j)
      scales[leader(j)] = std::min(scales[leader(j)], scales[j]);
    for (std::size_t j = 0; j < scales.size(); ++j) scales[j] = scales[leader(j)];
  }

 private:
  std::size_t leader(std::size_t j) {
    while (leaders_[j] != j) j = leaders_[j] = leaders_[leaders_[j]];
    return j;
  }

  std::vector<std::size_t> leaders_;
};

/// Calls `visit(i, j, gain)` for each synapse, where `gain` is its weight if j's scale were 1.
template <class Visit>
void for_each_gain(const FloatProjection& projection, const Scales& chosen, Visit visit) {
  const std::vector<double>& target = chosen.populations[projection.target].scale;
  for (std::size_t i = 0; i < target.size(); ++i) {
    for_each_synapse(projection.weights, i, [&](std::size_t j, double weight) {
      if (weight != 0) visit(i, j, std::abs(weight) * target[i]);
    });
  }
}

/// Returns a step for the projection's weights. If `holds_all`, none is above `most_steps`.
/// Otherwise it suits the usual ones, since idle neurons have extreme scales on either side.
double step_of(const QuantizeContext& context, const FloatProjection& projection,
               const Scales& chosen, const std::vector<double>& source, bool holds_all) {
  std::vector<double> weights;
  for_each_gain(projection, chosen, [&](std::size_t, std::size_t j, double gain) {
    weights.push_back(gain / source[j]);
  });
  std::ranges::sort(weights);
  const double step = holds_all ? weights.back() / most_steps : weights[weights.size() / 4] / 16;
  return std::exp2(
      std::max<double>(std::ceil(std::log2(step)), context.target.formats.weights.min_shift + 1));
}

}  // namespace

bool rectifies_differences(const QuantizeContext& context, std::size_t p) {
  const FloatPopulation& population = context.network.populations[p];
  const auto is_zero = [](const std::vector<float>& values) {
    return std::ranges::all_of(values, [](float value) { return value == 0; });
  };
  // Only a graded source has levels that are fine enough for a constant.
  const bool has_constants =
      !is_zero(population.voltage_bias) ||
      !std::ranges::all_of(population.biases, is_zero, &TimedBias<float>::values);
  const auto is_difference = [&](std::size_t k) {
    const FloatProjection& projection = context.network.projections[k];
    return projection.source != p && (!has_constants || context.is_graded(projection.source)) &&
           is_wiring(projection.weights) &&
           std::ranges::all_of(stored_values(projection.weights),
                               [](float weight) { return std::abs(weight) == 1; });
  };
  return context.graded[p] && population.floor && is_zero(*population.floor) &&
         forgets_voltage(population) && !population.current && !population.adaptation &&
         !context.incoming[p].empty() && std::ranges::all_of(context.incoming[p], is_difference);
}

bool is_pooled(const QuantizeContext& context, std::size_t p) {
  return context.is_graded(p) &&
         std::ranges::any_of(context.network.projections, [&](const FloatProjection& projection) {
           return projection.source == p && rectifies_differences(context, projection.target);
         });
}

void fit_to_pool(const QuantizeContext& context, Scales& chosen, std::size_t p, std::size_t run,
                 std::vector<double>& scales) {
  Ties ties(scales.size(), run);
  std::vector<const FloatProjection*> onward;
  for (const FloatProjection& projection : context.network.projections) {
    if (projection.source != p || !is_wiring(projection.weights)) continue;
    if (chosen.populations[projection.target].scale.empty()) continue;  // It closes a loop.
    if (!rectifies_differences(context, projection.target)) {
      onward.push_back(&projection);
      continue;
    }
    std::optional<std::pair<std::size_t, std::size_t>> last;
    for_each_gain(projection, chosen, [&](std::size_t i, std::size_t j, double gain) {
      scales[j] = std::min(scales[j], gain);
      if (last && last->first == i) ties.join(last->second, j);
      last = {i, j};
    });
  }
  ties.lower_to_least(scales);
  for (const FloatProjection* projection : onward) {
    // A shared threshold fixes the target's scales, so they cannot follow.
    const bool is_fixed = needs_one_threshold(context.network.populations[projection->target]);
    const double step = step_of(context, *projection, chosen, scales, is_fixed);
    if (!is_fixed) chosen.pool_steps[projection] = step;
    std::set<double> gains;
    for_each_gain(*projection, chosen,
                  [&](std::size_t, std::size_t, double gain) { gains.insert(gain); });
    const double least_steps = gains.size() > 1 ? least_rounded_steps : 1;
    const std::vector<double> wished = scales;
    for_each_gain(*projection, chosen, [&](std::size_t, std::size_t j, double gain) {
      const double steps =
          is_fixed ? std::max(std::ceil(gain / wished[j] / step - 1e-6), least_steps) : 1;
      scales[j] = std::min(scales[j], gain / (steps * step));
    });
  }
  ties.lower_to_least(scales);
}

void follow_pool(const QuantizeContext& context, std::size_t p, std::size_t run, Scales& scales) {
  std::vector<double>& own = scales.populations[p].scale;
  if (rectifies_differences(context, p)) {
    std::vector<double> finest(own.size());
    for (const std::size_t k : context.incoming[p]) {
      const FloatProjection& projection = context.network.projections[k];
      for_each_gain(projection, scales, [&](std::size_t i, std::size_t j, double) {
        finest[i] = std::max(finest[i], scales.message_scale(context, projection.source, j));
      });
      scales.shifts[k].reset();
    }
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (finest[i] > 0) own[i] = std::min(own[i], finest[i]);
    }
    return;
  }

  for (const std::size_t k : context.incoming[p]) {
    const FloatProjection& projection = context.network.projections[k];
    if (!has_fan_in(projection.weights, 1) || !scales.pool_steps.contains(&projection)) continue;
    const std::vector<double>& source = scales.populations[projection.source].scale;
    const double step = scales.pool_steps.at(&projection);
    for_each_gain(projection, scales, [&](std::size_t i, std::size_t j, double gain) {
      const double steps = gain / source[j] / step;
      if (steps > 1) own[i] *= std::min(std::floor(steps + 1e-6), most_steps) / steps;
    });
    Ties(own.size(), run).lower_to_least(own);
    return;
  }
}

}  // namespace lifc
