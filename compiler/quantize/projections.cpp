#include "compiler/quantize/projections.h"

#include <algorithm>
#include <cmath>

#include "compiler/passes/edit.h"
#include "compiler/passes/map_weights.h"
#include "compiler/passes/weighted_sums.h"
#include "compiler/quantize/error_feedback.h"

namespace lifc {
namespace {

/// Returns the least shift at which the weights fit their grid and their sums cannot wrap.
int least_shift(const Weights<double>& exact, const WeightGrid& grid, const WeightFormat& format,
                const std::vector<double>& message_limits) {
  double needed = 0x1p-40;
  for (const double weight : stored_values(exact))
    needed = std::max(needed, std::abs(weight) / (grid.largest() + 0.49));
  for (const double reach :
       weighted_sums(exact, message_limits, [](double w) { return std::abs(w); }))
    needed = std::max(needed, std::min(reach / sum_limit, 1.0));
  return std::clamp(static_cast<int>(std::ceil(std::log2(needed))), format.min_shift,
                    format.max_shift - grid.low_bits);
}

Projection round_to_grid(const FloatProjection& projection, const Weights<double>& exact,
                         const WeightGrid& grid, int shift) {
  const double gain = std::exp2(-shift);
  Weights<std::int16_t> weights = map_weights<std::int16_t>(
      exact, [&](auto, auto, double w) { return grid.nearest(w * gain); });
  if (std::holds_alternative<SparseWeights<std::int16_t>>(weights)) weights = to_sparse(weights);
  return {projection.name, projection.source, projection.target, projection.delay_steps,
          shift,           grid.bits,         std::move(weights)};
}

/// Returns one projection, or for weights wider than the target's two that add up to it.
std::vector<Projection> in_target_width(Projection wide, const WeightGrid& grid) {
  if (grid.low_bits == 0) return {std::move(wide)};
  const double step = grid.step << grid.low_bits;
  Projection high = wide;
  high.shift += grid.low_bits;
  std::vector<std::int16_t>& rest = stored_values(wide.weights);
  for (std::size_t k = 0; k < rest.size(); ++k) {
    const double steps = std::rint(rest[k] / step);
    stored_values(high.weights)[k] = static_cast<std::int16_t>(steps * grid.step);
    rest[k] = static_cast<std::int16_t>(rest[k] - steps * step);
  }
  return {std::move(high), std::move(wide)};
}

/// Adds what a projection's negative shift takes from each target's drive on average.
void add_floor_errors(const Projection& projection, std::vector<double>& errors) {
  if (projection.shift >= 0) return;
  const int dropped = (1 << std::min(-projection.shift, 30)) - 1;
  const auto floored =
      weighted_sums(projection.weights, std::vector(source_count(projection.weights), 1.0),
                    [&](int weight) { return (weight & dropped) != 0 ? 1.0 : 0.0; });
  for (std::size_t i = 0; i < errors.size(); ++i)
    errors[i] += floored[i] > 0 ? (1 - std::exp2(projection.shift)) / 2 : 0;
}

/// A neuron's feedback stands for its threshold, so it must be as exact as that. Where the grid is
/// too coarse, a second projection carries the remainder.
std::vector<Projection> round_feedback(const FloatProjection& projection,
                                       const Weights<double>& exact, const WeightGrid& grid,
                                       int shift) {
  const auto whole = map_weights<double>(exact, [](auto, auto, double w) { return std::rint(w); });
  const double step = std::ldexp(grid.step, shift);
  const auto fits = [&](double w) {
    return std::abs(std::remainder(w, step)) <= std::abs(w) / 8192;
  };
  if (shift == 0 || step > grid.largest() || std::ranges::all_of(stored_values(whole), fits)) {
    return {round_to_grid(projection, whole, grid, shift)};
  }
  const auto rest =
      map_weights<double>(whole, [&](auto, auto, double w) { return std::fmod(w, step); });
  const auto coarse =
      map_weights<double>(whole, [&](auto, auto, double w) { return w - std::fmod(w, step); });
  return {round_to_grid(projection, coarse, grid, shift), round_to_grid(projection, rest, grid, 0)};
}

/// One projection on its way from the model's units to integers.
class Rounder {
 public:
  Rounder(const QuantizeContext& context, const Scales& scales, std::size_t index,
          const TraceSet& traces)
      : context_(context),
        projection_(context.network.projections[index]),
        grid_(context.grids[index]),
        target_scale_(scales.populations[projection_.target].scale),
        is_exact_(scales.populations[projection_.target].exact_weights),
        levels_(source_count(projection_.weights)),
        zeros_(levels_.size()) {
    const std::size_t source = projection_.source;
    std::vector<double> limits(levels_.size());
    for (std::size_t j = 0; j < levels_.size(); ++j) {
      levels_[j] = scales.message_scale(context, source, j);
      limits[j] = levels_[j] * context.message_limit(source, j);
      if (!is_input(source)) zeros_[j] = scales.populations[source].zero[j];
    }
    exact_ = map_weights<double>(projection_.weights, [&](auto i, auto j, double w) {
      return w * target_scale_[i] / levels_[j];
    });
    shift_ = scales.shifts[index]
                 ? *scales.shifts[index]
                 : least_shift(exact_, grid_, context.target.formats.weights, limits);
    const auto found = traces.find({source, projection_.delay_steps});
    if (found != traces.end() && !is_wiring(exact_) && !is_exact_) traces_ = &found->second;
  }

  bool takes_feedback() const { return traces_ != nullptr; }

  RoundingJob job() const {
    const double step = std::ldexp(grid_.step, shift_);
    RoundingJob job{map_weights<double>(exact_, [&](auto, auto, double w) { return w / step; }),
                    1.0 * grid_.min / grid_.step, 1.0 * grid_.max / grid_.step, traces_, levels_};
    for (double& unit : job.unit) unit *= step;
    return job;
  }

  /// `job` is absent unless the projection takes feedback.
  RoundedProjection finish(RoundingJob* job, bool corrects_means) const {
    if (is_own_feedback(context_.network, projection_)) {
      const std::vector<double> none(target_scale_.size());
      return {round_feedback(projection_, exact_, grid_, std::max(shift_, 0)), projection_.weights,
              none, none, none};
    }
    const double unit = std::exp2(shift_);
    if (job != nullptr) {
      for (double& weight : stored_values(job->weights)) weight *= grid_.step * unit;
    }
    Projection whole =
        round_to_grid(projection_, job != nullptr ? job->weights : exact_, grid_, shift_);
    const Weights<std::int16_t>& rounded = whole.weights;
    RoundedProjection result;
    result.effective = map_weights<float>(rounded, [&](auto i, auto j, double w) {
      return static_cast<float>(w * unit * levels_[j] / target_scale_[i]);
    });
    const std::vector<double>& mean = context_.profile.of(projection_.source).mean;
    result.offset = weighted_sums(rounded, zeros_, [&](double w) { return -w * unit; });
    result.mean_error.resize(target_scale_.size());
    if (corrects_means && !is_exact_) {
      std::vector<double> means(levels_.size());
      std::ranges::transform(levels_, mean, means.begin(), std::multiplies());
      result.mean_error = weighted_sums(exact_, means, std::identity());
      for (std::size_t j = 0; traces_ != nullptr && j < means.size(); ++j)
        means[j] += levels_[j] * traces_->mean_shift[j];
      std::ranges::transform(result.mean_error,
                             weighted_sums(rounded, means, [&](double w) { return w * unit; }),
                             result.mean_error.begin(), std::minus());
    }
    result.parts = in_target_width(std::move(whole), grid_);
    result.floor_error.resize(target_scale_.size());
    for (const Projection& part : result.parts) add_floor_errors(part, result.floor_error);
    return result;
  }

 private:
  const QuantizeContext& context_;
  const FloatProjection& projection_;
  const WeightGrid& grid_;
  const std::vector<double>& target_scale_;
  bool is_exact_;
  /// Per source neuron: its integer message is level * value + zero.
  std::vector<double> levels_;
  std::vector<double> zeros_;
  /// In the drive's units per level.
  Weights<double> exact_;
  int shift_ = 0;
  const SourceTraces* traces_ = nullptr;
};

}  // namespace

std::vector<RoundedProjection> round_projections(const QuantizeContext& context,
                                                 const Scales& scales, std::size_t population,
                                                 const TraceSet& traces, bool corrects_means) {
  std::vector<Rounder> rounders;
  std::vector<RoundingJob> jobs;
  for (const std::size_t k : context.incoming[population]) {
    const Rounder& rounder = rounders.emplace_back(context, scales, k, traces);
    if (rounder.takes_feedback()) jobs.push_back(rounder.job());
  }
  round_with_feedback(jobs, context.threads);
  std::vector<RoundedProjection> rounded;
  rounded.reserve(rounders.size());
  RoundingJob* job = jobs.data();
  for (const Rounder& rounder : rounders)
    rounded.push_back(rounder.finish(rounder.takes_feedback() ? job++ : nullptr, corrects_means));
  return rounded;
}

}  // namespace lifc
