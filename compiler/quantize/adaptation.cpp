#include "compiler/quantize/adaptation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Returns the adaptation's scale, relative to the voltage's, within what the factors can state.
double relative_scale(const Adaptation<float>& adaptation, const Activity& activity,
                      std::size_t i) {
  const double largest = std::ldexp(0.99 * max_factor, -factor_bits);
  const double own = activity.adaptation[i].magnitude();
  const double voltage = activity.voltage[i].magnitude();
  double ratio = own > 0 && voltage > 0 ? voltage / own : 1;
  for (const auto& term : adaptation.terms) {
    const bool reads = term.from == TermSource::adaptation;
    if (reads == (term.to == TermTarget::adaptation) || term.from == TermSource::one) continue;
    const double factor = std::abs(term.factors[i]);
    ratio = reads ? std::max(ratio, factor / largest) : std::min(ratio, largest / factor);
  }
  return ratio;
}

}  // namespace

double adaptation_reach(const Adaptation<float>& adaptation, const Activity& activity,
                        std::size_t neuron) {
  const double ratio = relative_scale(adaptation, activity, neuron);
  // The state gets the voltage's spare bits.
  double largest = 4 * ratio * activity.adaptation[neuron].magnitude();
  for (const auto& term : adaptation.terms) {
    if (term.from == TermSource::one)
      largest = std::max(largest, std::abs(term.factors[neuron]) *
                                      (term.to == TermTarget::adaptation ? ratio : 1));
  }
  return largest;
}

Adaptation<std::int32_t> round_adaptation(const FloatPopulation& population,
                                          const Activity& activity,
                                          const std::vector<double>& scales) {
  const Adaptation<float>& model = population.adaptation.value();
  Adaptation<std::int32_t> result;
  for (const auto& term : model.terms)
    result.terms.push_back({term.to, term.from, term.after_spike});
  for (std::size_t i = 0; i < population.size; ++i) {
    const auto whole = [&](double value, double most) {
      if (std::abs(value) <= most) return static_cast<std::int32_t>(std::rint(value));
      throw Error(
          fmt::format("the states of neuron {} of {} drive each other too strongly for fixed point",
                      i, quote(population.name)),
          "check that its constants are those of training, and that it is stable");
    };
    constexpr double any = std::numeric_limits<std::int32_t>::max();
    const double own = scales[i] * relative_scale(model, activity, i);
    result.initial.push_back(whole(model.initial[i] * own, any));
    for (std::size_t k = 0; k < model.terms.size(); ++k) {
      const auto& term = model.terms[k];
      const double value = term.factors[i] * (term.to == TermTarget::adaptation ? own : scales[i]);
      const double source = term.from == TermSource::adaptation ? own : scales[i];
      result.terms[k].factors.push_back(
          term.from == TermSource::one
              ? whole(value, any)
              : whole(std::ldexp(value / source, factor_bits), max_factor));
    }
  }
  return result;
}

}  // namespace lifc
