#include "compiler/tuning/compensation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace lifc {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double lowest_drive = -1;
constexpr double highest_drive = 3;
constexpr std::size_t bins = 1024;
constexpr double bins_per_unit = bins / (highest_drive - lowest_drive);

}  // namespace

DriveDistribution::DriveDistribution(const std::vector<float>& drives) : cumulative_(bins + 1) {
  // The prior is worth a few drives in each bin, so that a small sample cannot be overfitted.
  constexpr double prior = 4;
  double total = 0;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const double drive = lowest_drive + static_cast<double>(bin) / bins_per_unit;
    total += cumulative_[bin + 1] = drive >= 0 && drive < 1.25 ? prior : 0;
  }
  for (const float drive : drives) {
    const double bin = (drive - lowest_drive) * bins_per_unit;
    if (bin >= 0 && bin < bins) ++cumulative_[static_cast<std::size_t>(bin) + 1];
  }
  total += static_cast<double>(drives.size());
  std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  for (double& share : cumulative_) share /= total;
}

double DriveDistribution::below(double drive) const {
  const double place = std::clamp((drive - lowest_drive) * bins_per_unit, 0.0, bins - 1e-9);
  const auto bin = static_cast<std::size_t>(place);
  return cumulative_[bin] +
         (place - static_cast<double>(bin)) * (cumulative_[bin + 1] - cumulative_[bin]);
}

double mismatch(const UnitTrains& wanted, const UnitTrains& table, const Compensation& compensation,
                const DriveDistribution& drives) {
  double share = 0;
  double passed = 0;
  for (std::size_t a = 0, b = 0; a < wanted.trains.size();) {
    const double end_a = a < wanted.breakpoints.size() ? wanted.breakpoints[a] : infinity;
    const double end_b = b < table.breakpoints.size()
                             ? compensation.factor * table.breakpoints[b] - compensation.bias
                             : infinity;
    const double reached = drives.below(std::min(end_a, end_b));
    if (wanted.trains[a] != table.trains[b]) {
      const int spikes = std::popcount(wanted.trains[a]) - std::popcount(table.trains[b]);
      share += (reached - passed) * std::max(spikes * spikes, 1);
    }
    passed = reached;
    ++(end_a <= end_b ? a : b);
  }
  return share;
}

Compensation best_compensation(const UnitTrains& wanted, const UnitTrains& table,
                               const DriveDistribution& drives) {
  Compensation best;
  double least = mismatch(wanted, table, best, drives);
  if (least < 1e-5 || wanted.breakpoints.size() < 2 || table.breakpoints.size() < 2) return best;
  // The search moves the table's first and last breakpoints, from where the wanted ones are.
  const double first = table.breakpoints.front();
  const double last = table.breakpoints.back();
  double low = wanted.breakpoints.front();
  double high = wanted.breakpoints.back();
  double reach = 2 * std::max({std::abs(first - low), std::abs(last - high), least / 20});
  for (int round = 0; round < 4; ++round, reach /= 3) {
    const double centre_low = low;
    const double centre_high = high;
    for (int i = -4; i <= 4; ++i) {
      for (int j = -4; j <= 4; ++j) {
        const double try_low = centre_low + reach * i / 4;
        const double try_high = centre_high + reach * j / 4;
        const double factor = (try_high - try_low) / (last - first);
        if (factor < 0.5 || factor > 2) continue;
        const Compensation candidate{factor, factor * first - try_low};
        const double share = mismatch(wanted, table, candidate, drives);
        if (share >= least) continue;
        least = share;
        best = candidate;
        low = try_low;
        high = try_high;
      }
    }
  }
  return best;
}

}  // namespace lifc
