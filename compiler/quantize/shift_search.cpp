#include "compiler/quantize/shift_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/quantize/context.h"

namespace lifc {
namespace {

/// Returns the largest scales that the caps and these shifts allow.
std::vector<double> largest_scales(const ScaleProblem& problem, const std::vector<int>& shifts) {
  std::vector<double> scales = problem.caps;
  for (std::size_t k = 0; k < shifts.size(); ++k) {
    const Demand& demand = problem.demands[k];
    const double largest = std::ldexp(demand.grid.largest(), shifts[k]);
    const double room = std::ldexp(sum_limit, std::min(shifts[k], 0));
    for (std::size_t i = 0; i < scales.size(); ++i) {
      if (demand.peak[i] * scales[i] > largest) scales[i] = largest / demand.peak[i];
      if (demand.reach[i] * scales[i] > room) scales[i] = room / demand.reach[i];
    }
  }
  for (double* run = scales.data(); run != scales.data() + scales.size(); run += problem.run) {
    std::fill_n(run, problem.run, *std::min_element(run, run + problem.run));
  }
  if (problem.thresholds.empty()) return scales;
  double shared = std::numeric_limits<double>::max();
  for (std::size_t i = 0; i < scales.size(); ++i) {
    shared = std::min(shared, scales[i] * problem.thresholds[i]);
  }
  shared = std::max(std::floor(shared + 1e-3), 1.0);
  for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = shared / problem.thresholds[i];
  return scales;
}

/// Each rounding to a step q adds q^2 / 12 of variance: the weights, each floored sum, the bias.
double expected_error(const ScaleProblem& problem, const std::vector<int>& shifts) {
  const std::vector<double> scales = largest_scales(problem, shifts);
  std::vector<double> variance(scales.size(), 1.0);
  for (std::size_t k = 0; k < shifts.size(); ++k) {
    const double step = std::ldexp(problem.demands[k].grid.step, shifts[k]);
    for (std::size_t i = 0; i < scales.size(); ++i) {
      variance[i] += step * step * problem.demands[k].energy[i] + (step < 1 ? 1 : 0);
    }
  }
  double total = 0;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    total += variance[i] * std::pow(problem.caps[i] / scales[i], 2);
  }
  return total;
}

/// Returns the least shift at which the demand lowers none of `scales`.
int roomy_shift(const Demand& demand, const std::vector<double>& scales) {
  double needed = 0x1p-40;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    needed = std::max({needed, demand.peak[i] * scales[i] / demand.grid.largest(),
                       std::min(demand.reach[i] * scales[i] / sum_limit, 1.0)});
  }
  return static_cast<int>(std::ceil(std::log2(needed) - 1e-9));
}

}  // namespace

ScaleChoice search_shifts(const ScaleProblem& problem) {
  const std::size_t count = problem.demands.size();
  const auto allowed = [&](std::size_t k, int shift) {
    return std::clamp(shift, problem.demands[k].min_shift, problem.demands[k].max_shift);
  };
  std::vector<int> best(count);
  double least_error = std::numeric_limits<double>::infinity();
  const auto consider = [&](const std::vector<int>& shifts) {
    const double error = expected_error(problem, shifts);
    if (!(error < least_error)) return false;
    least_error = error;
    best = shifts;
    return true;
  };

  // The shifts move together first, since a smaller scale pays only if all weights grow finer.
  std::vector<int> shifts(count);
  for (std::size_t k = 0; k < count; ++k) shifts[k] = problem.demands[k].max_shift;
  const std::vector<double> widest = largest_scales(problem, shifts);
  for (int finer = 0; finer <= 8; ++finer) {
    for (std::size_t k = 0; k < count; ++k) {
      shifts[k] = allowed(k, roomy_shift(problem.demands[k], widest) - finer);
    }
    consider(shifts);
  }
  for (bool improved = count > 1; improved;) {
    improved = false;
    for (std::size_t k = 0; k < count; ++k) {
      for (const int change : {-1, 1}) {
        shifts = best;
        shifts[k] = allowed(k, shifts[k] + change);
        improved = consider(shifts) || improved;
      }
    }
  }
  for (std::size_t k = 0; k < count; ++k) shifts[k] = std::min(best[k], allowed(k, 0));
  if (problem.avoids_exponents && expected_error(problem, shifts) < 1.25 * least_error)
    best = shifts;
  return {largest_scales(problem, best), best};
}

}  // namespace lifc
