#include "compiler/quantize/scales.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/quantize/adaptation.h"
#include "compiler/quantize/demand.h"
#include "compiler/quantize/exact_scales.h"
#include "compiler/quantize/pooled_scales.h"
#include "compiler/quantize/shift_search.h"

namespace lifc {
namespace {

/// The scale of a neuron that nothing moves. Any value would do.
constexpr double unconstrained = 0x1p40;

/// A weight of at least this many steps is within 1% of its value.
constexpr double fine_weight = 64;

void limit(double& cap, double room, double magnitude) {
  if (magnitude * cap > room) cap = room / magnitude;
}

double room_in(const Bounds& bounds) {
  return std::min(-static_cast<double>(bounds.min) - 1, 1.0 * bounds.max);
}

class ScaleChooser {
 public:
  explicit ScaleChooser(const QuantizeContext& context)
      : context_(context), network_(context.network), started_(network_.populations.size()) {
    scales_.populations.resize(network_.populations.size());
    scales_.shifts.resize(network_.projections.size());
    // NetX can hold such a network, if its weights have no exponent.
    avoids_exponents_ =
        context.target.formats.weights.magnitude_bits &&
        std::ranges::all_of(context.inputs,
                            [](const Input& input) { return input.min == 0 && input.max == 1; }) &&
        std::ranges::none_of(network_.projections, [&](const FloatProjection& projection) {
          return is_own_feedback(network_, projection);
        });
  }

  Scales choose_all() && {
    for (std::size_t p = 0; p < network_.populations.size(); ++p) choose(p);
    for (std::size_t p = 0; p < network_.populations.size(); ++p) {
      follow_pool(context_, p, shared_run(p), scales_);
      choose_zero_points(p);
    }
    return std::move(scales_);
  }

  Scales keep_all(Scales trained) && {
    scales_ = std::move(trained);
    for (std::size_t p = 0; p < network_.populations.size(); ++p) {
      if (!context_.graded[p] && !scales_.populations[p].exact_weights) make_room(p);
      choose_zero_points(p);
    }
    return std::move(scales_);
  }

 private:
  void make_room(std::size_t p) {
    std::vector<double>& scale = scales_.populations[p].scale;
    const std::vector<double> caps = range_caps(p);
    const auto can_fall = [&](std::size_t k) {
      return !context_.has_fixed_shift(network_.projections[k]) &&
             scales_.shifts[k] != context_.target.formats.weights.min_shift;
    };
    const auto fits = [](double own, double cap) { return own <= 1.05 * cap; };
    while (!std::ranges::equal(scale, caps, fits) &&
           std::ranges::all_of(context_.incoming[p], can_fall)) {
      for (double& value : scale) value /= 2;
      for (const std::size_t k : context_.incoming[p]) {
        if (std::optional<int>& shift = scales_.shifts[k]) --*shift;
      }
    }
    const FloatPopulation& population = network_.populations[p];
    if (!needs_one_threshold(population)) return;
    const std::vector<float>& thresholds = population.firing->threshold;
    const double shared = std::max(std::rint(scale[0] * thresholds[0]), 1.0);
    for (std::size_t i = 0; i < scale.size(); ++i) scale[i] = shared / thresholds[i];
  }

  /// A graded population comes after its targets, since their scales limit its own.
  void choose(std::size_t p) {
    if (started_[p]) return;
    started_[p] = true;
    std::vector<const FloatProjection*> outgoing;
    for (std::size_t k = 0; context_.graded[p] && k < network_.projections.size(); ++k) {
      const FloatProjection& projection = network_.projections[k];
      if (projection.source != p) continue;
      choose(projection.target);
      if (!scales_.populations[projection.target].scale.empty()) outgoing.push_back(&projection);
    }
    ScaleProblem problem{
        .caps = range_caps(p), .run = shared_run(p), .avoids_exponents = avoids_exponents_};
    if (needs_one_threshold(context_.network.populations[p]))
      problem.thresholds = network_.populations[p].firing->threshold;
    std::vector<std::size_t> searched;
    bool reads_graded = false;
    for (const std::size_t k : context_.incoming[p]) {
      const FloatProjection& projection = network_.projections[k];
      Demand demand = demand_of(context_, k);
      for (std::size_t i = 0; i < problem.caps.size(); ++i) {
        limit(problem.caps[i], sum_limit, demand.reach[i]);
        limit(problem.caps[i], std::ldexp(demand.grid.largest(), demand.max_shift), demand.peak[i]);
      }
      reads_graded = reads_graded || context_.is_graded(projection.source);
      if (is_own_feedback(network_, projection) || context_.is_graded(projection.source)) continue;
      searched.push_back(k);
      problem.demands.push_back(std::move(demand));
    }
    const bool snapped = outgoing.size() == 1 && scales_unshifted_sums(p, *outgoing[0]);
    const bool pooled = is_pooled(context_, p);
    const bool rectifies = rectifies_differences(context_, p);
    for (const FloatProjection* projection : outgoing) {
      if ((pooled || rectifies) && is_wiring(projection->weights)) continue;
      limit_by_target(*projection, snapped ? 1 : fine_weight, problem.caps);
    }

    const auto exact = reads_graded
                           ? std::nullopt
                           : find_exact_scales(context_, p, searched, problem.caps, problem.run);
    ScaleChoice choice =
        exact ? ScaleChoice{exact->scales, std::vector(searched.size(), exact->shift)}
              : search_shifts(problem);
    if (snapped) snap_to_whole_weights(*outgoing[0], choice.scales);
    if (pooled && !rectifies) fit_to_pool(context_, scales_, p, problem.run, choice.scales);
    for (std::size_t k = 0; k < searched.size(); ++k)
      scales_.shifts[searched[k]] = choice.shifts[k];
    scales_.populations[p] = {std::move(choice.scales),
                              std::vector<std::int32_t>(problem.caps.size()), exact.has_value(),
                              exact ? exact->lattice : std::vector<double>{}, problem.run};
  }

  void choose_zero_points(std::size_t p) {
    PopulationScales& result = scales_.populations[p];
    const bool has_zero_point = context_.is_relay(p) && !network_.populations[p].floor;
    for (std::size_t i = 0; has_zero_point && i < result.zero.size(); ++i) {
      // The margin keeps rounded weights from carrying the least value below zero.
      const RealRange& range = context_.profile.populations[p].voltage[i];
      const double least = range.low - (range.high - range.low) / 4;
      result.zero[i] = static_cast<std::int32_t>(std::ceil(-least * result.scale[i])) + 16;
    }
  }

  std::vector<double> range_caps(std::size_t p) const {
    const FloatPopulation& population = network_.populations[p];
    const Activity& activity = context_.profile.populations[p];
    const NumberFormats& formats = context_.target.formats;
    // Rounded weights can carry a neuron somewhat past the float network's range.
    const double slack = std::ldexp(0.95, -formats.spare_bits);
    const double state_unit = std::exp2(formats.drive_shift);
    const bool offset =
        population.form.stock && !needs_one_threshold(context_.network.populations[p]);
    std::vector<double> caps(population.size, unconstrained);
    for (std::size_t i = 0; i < population.size; ++i) {
      if (context_.graded[p]) limit(caps[i], formats.graded_span, context_.message_limit(p, i));
      if (context_.is_relay(p) && population.floor)
        limit(caps[i], slack * room_in(formats.relay_drive), activity.drive[i].magnitude());
      if (context_.is_relay(p)) continue;
      limit(caps[i], slack * room_in(formats.drive), activity.drive[i].magnitude());
      limit(caps[i], slack * room_in(formats.current.bounds) / state_unit,
            activity.current[i].magnitude());
      limit(caps[i], slack * room_in(formats.voltage.bounds) / state_unit,
            activity.voltage[i].magnitude());
      for (const auto& bias : population.biases)
        limit(caps[i], sum_limit / 2, std::abs(bias.values[i]));
      if (!population.firing) continue;
      if (population.adaptation)
        limit(caps[i], sum_limit, adaptation_reach(*population.adaptation, activity, i));
      limit(caps[i], offset ? 2 * (formats.max_threshold_offset - tie_room) : formats.max_threshold,
            std::max<double>(std::abs(population.firing->threshold[i]) * context_.copies_of(p, i),
                             std::abs(population.firing->reset_value[i])));
    }
    return caps;
  }

  /// Returns how many consecutive neurons must share a scale, because they share a kernel.
  std::size_t shared_run(std::size_t p, bool through_relays = true) const {
    std::size_t run = 1;
    for (const FloatProjection& projection : network_.projections) {
      if (const auto* conv = std::get_if<ConvWeights<float>>(&projection.weights)) {
        const ConvGeometry& g = conv->geometry;
        if (projection.target == p) run = std::lcm(run, g.rows.output * g.columns.output);
        if (projection.source == p && context_.graded[p])
          run = std::lcm(run, g.rows.input * g.columns.input);
      } else if (through_relays && projection.target == p &&
                 scales_unshifted_sums(projection.source, projection)) {
        run = std::lcm(run, shared_run(projection.source, false));
      }
    }
    return run;
  }

  /// Whether `relay` only carries a convolution's sums to `onward`. It needs all the range it can
  /// get, so its outgoing weight may be as small as 1, provided that it is exact.
  bool scales_unshifted_sums(std::size_t relay, const FloatProjection& onward) const {
    return context_.is_relay(relay) && context_.incoming[relay].size() == 1 &&
           context_.has_fixed_shift(network_.projections[context_.incoming[relay][0]]) &&
           is_diagonal(onward.weights) && uniform_per_channel(stored_values(onward.weights), 1) &&
           stored_values(onward.weights).size() == network_.populations[relay].size;
  }

  /// Returns, per source neuron, its largest weight at the least shift if its own scale were 1.
  std::vector<double> unit_weights(const FloatProjection& projection) const {
    const std::vector<double>& target_scale = scales_.populations[projection.target].scale;
    const double gain = std::exp2(-context_.target.formats.weights.min_shift);
    std::vector<double> weights(source_count(projection.weights));
    for (std::size_t i = 0; i < target_scale.size(); ++i) {
      for_each_synapse(projection.weights, i, [&](std::size_t j, double weight) {
        weights[j] = std::max(weights[j], std::abs(weight) * target_scale[i] * gain);
      });
    }
    return weights;
  }

  /// The finer a graded source, the smaller its weights; the least shift must leave them usable.
  void limit_by_target(const FloatProjection& projection, double least_weight,
                       std::vector<double>& caps) const {
    std::vector<double> weights = unit_weights(projection);
    if (!is_wiring(projection.weights)) {
      std::ranges::fill(weights, std::ranges::max(weights));
      least_weight = std::exp2(context_.target.formats.weights.max_bits);
    }
    for (std::size_t j = 0; j < caps.size(); ++j) {
      if (weights[j] > 0) limit(caps[j], weights[j], least_weight);
    }
  }

  void snap_to_whole_weights(const FloatProjection& onward, std::vector<double>& scales) const {
    const std::vector<double> weights = unit_weights(onward);
    for (std::size_t j = 0; j < scales.size(); ++j) {
      scales[j] = weights[j] / std::ceil(weights[j] / scales[j] - 1e-9);
    }
  }

  const QuantizeContext& context_;
  const Network& network_;
  std::vector<bool> started_;
  Scales scales_;
  bool avoids_exponents_ = false;
};

}  // namespace

Scales choose_scales(const QuantizeContext& context) { return ScaleChooser(context).choose_all(); }

Scales keep_scales(const QuantizeContext& context, Scales trained) {
  return ScaleChooser(context).keep_all(std::move(trained));
}

}  // namespace lifc
