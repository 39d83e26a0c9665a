#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/base/interval.h"
#include "runtime/program/neuron.h"

namespace lifc {

/// Bounds the two states of a neuron with adaptation, for any order of spikes. The states drive
/// each other, often in a spiral, so an interval for each would grow without end. This follows a
/// convex polygon that holds every pair of them so far.
class AdaptiveRanges {
 public:
  /// `keep` is the voltage's decay, `unit` the value of a factor of 1, and `slack` the most that
  /// rounding moves a state in a step.
  template <class AnyPopulation>
  AdaptiveRanges(const AnyPopulation& population, std::size_t i, double keep, double unit,
                 double slack)
      : slack_(slack) {
    for (Step& step : steps_)
      step[0] = {keep, 0, 1, static_cast<double>(population.voltage_bias[i])};
    const auto& adaptation = population.adaptation.value();
    for (const auto& term : adaptation.terms) {
      if (term.to == TermTarget::threshold) continue;
      const double factor = term.factors[i] * (term.from == TermSource::one ? 1 : unit);
      for (std::size_t spiked = term.after_spike ? 1 : 0; spiked < 2; ++spiked)
        steps_[spiked][static_cast<std::size_t>(term.to)][static_cast<std::size_t>(term.from)] +=
            factor;
    }
    if (population.floor) floor_ = (*population.floor)[i];
    start({static_cast<double>(population.voltage.initial[i]),
           static_cast<double>(adaptation.initial[i])});
  }

  void step(RealRange inflow);

  /// Both hold zero, and all steps so far.
  RealRange voltage() const { return ranges_[0]; }
  RealRange adaptation() const { return ranges_[1]; }

  /// Whether further steps with such inflow change nothing.
  bool is_settled() const { return settled_; }

 private:
  using Point = std::array<double, 2>;
  /// Anticlockwise.
  using Polygon = std::vector<Point>;
  /// By `TermTarget` and `TermSource`.
  using Step = std::array<std::array<double, 4>, 2>;

  void start(Point initial);
  Polygon image(const Polygon& states) const;

  /// After silence, and after a spike.
  std::array<Step, 2> steps_{};
  double slack_;
  std::optional<double> floor_;
  RealRange inflow_;
  Polygon states_;
  std::array<RealRange, 2> ranges_;
  std::size_t taken_ = 0;
  bool settled_ = false;
};

}  // namespace lifc
