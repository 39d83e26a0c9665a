// Highway compiles this file once per SIMD target. Each lane takes one neuron through the same
// operations, none of them fused, so every target rounds alike.

#include "models/simulate/neurons.h"

#include <cmath>
#include <limits>

#include "runtime/base/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/simulate/neurons.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace lifc::simulate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, float_lanes> d;
constexpr std::size_t lanes = hn::MaxLanes(d);
using Vector = hn::Vec<decltype(d)>;

HWY_INLINE Vector floored(const float* floor, std::size_t i, Vector v) {
  return floor != nullptr ? hn::Max(v, hn::Load(d, floor + i)) : v;
}

const float* floor_of(const Neurons& neurons) {
  return neurons.floor.empty() ? nullptr : neurons.floor.data();
}

/// Takes the voltage stage's step. `fire(i, v, u)` gets the new potential and the previous step's,
/// sets `u` to what this step leaves, and returns the message.
template <class Fire>
HWY_INLINE void integrate(const Neurons& neurons, const float* current, NeuronState& state,
                          float* messages, Fire fire) {
  const Parameter::View decay = neurons.voltage_decay.view();
  const Parameter::View bias = neurons.voltage_bias.view();
  const float* floor = floor_of(neurons);
  float* peak = state.peak_voltage.data();
  float* voltage = state.voltage.data();
  const std::size_t size = neurons.size;
  for (std::size_t i = 0; i < size; i += lanes) {
    Vector u = hn::Load(d, voltage + i);
    const Vector v = floored(
        floor, i, hn::Load(d, decay + i) * u + hn::Load(d, current + i) + hn::Load(d, bias + i));
    const Vector message = fire(i, v, u);
    hn::Store(v, d, peak + i);
    hn::Store(u, d, voltage + i);
    hn::Store(message, d, messages + i);
  }
}

template <Reset Rule, Message Kind>
struct Fire {
  Parameter::View thresholds;
  Parameter::View quiet_voltages;
  Parameter::View reset_values;

  const float* floor;
  float max_spikes;

  HWY_INLINE Vector spikes(Vector v, Vector quiet, Vector threshold) const {
    return hn::IfThenElseZero(hn::Gt(v, quiet),
                              Kind == Message::count
                                  ? hn::Min(hn::Floor(v / threshold), hn::Set(d, max_spikes))
                                  : hn::Set(d, 1));
  }

  HWY_INLINE Vector operator()(std::size_t i, Vector v, Vector& u) const {
    const Vector threshold = hn::Load(d, thresholds + i);
    const Vector quiet = hn::Load(d, quiet_voltages + i);
    if constexpr (Rule == Reset::subtract_delayed) {
      u = floored(floor, i, v - threshold * spikes(u, quiet, threshold));
      return spikes(u, quiet, threshold);
    } else if constexpr (Rule == Reset::zero_delayed) {
      u = hn::IfThenElse(hn::Gt(u, quiet), hn::Load(d, reset_values + i), v);
      return spikes(u, quiet, threshold);
    } else if constexpr (Rule == Reset::subtract_no_delay) {
      // snnTorch's order of operations, which decides the rounding.
      const Vector owed = spikes(u, quiet, threshold);
      const Vector w = v - threshold * owed;
      const Vector s = spikes(w, quiet, threshold);
      u = w - threshold * (s - owed);
      return s;
    } else {
      const Vector s = spikes(v, quiet, threshold);
      u = v;
      if constexpr (Rule == Reset::subtract) u = v - threshold * s;
      if constexpr (Rule == Reset::zero) {
        u = hn::IfThenElse(hn::Eq(s, hn::Zero(d)), v, hn::Load(d, reset_values + i));
      }
      return s;
    }
  }
};

struct SendVoltage {
  HWY_INLINE Vector operator()(std::size_t /*i*/, Vector v, Vector& u) const { return u = v; }
};

template <Reset Rule>
void integrate_and_fire(const Neurons& neurons, const float* current, NeuronState& state,
                        float* messages) {
  const Parameter::View threshold = neurons.threshold.view();
  const Parameter::View quiet = neurons.quiet_voltage.view();
  const Parameter::View reset_value = neurons.reset_value.view();
  if (neurons.message == Message::count) {
    integrate(neurons, current, state, messages,
              Fire<Rule, Message::count>{threshold, quiet, reset_value, floor_of(neurons),
                                         neurons.max_spikes});
  } else {
    integrate(neurons, current, state, messages,
              Fire<Rule, Message::spike>{threshold, quiet, reset_value, floor_of(neurons),
                                         neurons.max_spikes});
  }
}

}  // namespace

void adapt_and_fire(const Neurons& neurons, const float* current, NeuronState& state,
                    float* messages) {
  for (std::size_t i = 0; i < neurons.size; i += lanes) {
    const Vector u = hn::Load(d, &state.voltage[i]);
    const Vector inflow = hn::Load(d, current + i);
    const Vector spiked = hn::Load(d, &state.spikes[i]);
    // NOLINTBEGIN(*-avoid-c-arrays): a vector type loses its alignment in a template.
    const Vector sources[] = {u, hn::Load(d, &state.adaptation[i]), inflow, hn::Set(d, 1)};
    Vector sums[] = {hn::Load(d, neurons.voltage_decay.view() + i) * u + inflow +
                         hn::Load(d, neurons.voltage_bias.view() + i),
                     hn::Zero(d), hn::Zero(d)};
    // NOLINTEND(*-avoid-c-arrays)
    for (const Neurons::PaddedTerm& term : neurons.terms) {
      const Vector product = hn::Load(d, &term.factors[i]) * sources[static_cast<int>(term.from)];
      Vector& sum = sums[static_cast<int>(term.to)];
      sum = sum + (term.after_spike ? spiked * product : product);
    }
    const Vector v = floored(floor_of(neurons), i, sums[0]);
    const Vector spike = hn::IfThenElseZero(
        hn::Gt(v - sums[2], hn::Load(d, neurons.quiet_voltage.view() + i)), hn::Set(d, 1));
    hn::Store(v, d, &state.peak_voltage[i]);
    hn::Store(v, d, &state.voltage[i]);
    hn::Store(sums[1], d, &state.adaptation[i]);
    hn::Store(spike, d, &state.spikes[i]);
    hn::Store(spike, d, messages + i);
  }
}

void finish_lanes(const Neurons& neurons, std::size_t step, float* drive) {
  const std::size_t size = neurons.size;
  for (const Neurons::Bias& bias : neurons.biases) {
    if (step < bias.first_step) break;
    const float* values = bias.values.data();
    for (std::size_t i = 0; i < size; i += lanes) {
      hn::Store(hn::Load(d, drive + i) + hn::Load(d, values + i), d, drive + i);
    }
  }
  if (!neurons.has_gain) return;
  const Parameter::View gain = neurons.gain.view();
  for (std::size_t i = 0; i < size; i += lanes) {
    hn::Store(hn::Load(d, drive + i) * hn::Load(d, gain + i), d, drive + i);
  }
}

void step_lanes(const Neurons& neurons, const float* drive, NeuronState& state, float* messages) {
  const float* current = drive;
  if (!state.current.empty()) {
    const float* decay = neurons.current_decay.data();
    float* kept = state.current.data();
    for (std::size_t i = 0, size = neurons.size; i < size; i += lanes) {
      hn::Store(hn::Load(d, decay + i) * hn::Load(d, kept + i) + hn::Load(d, drive + i), d,
                kept + i);
    }
    current = kept;
  }
  if (!state.adaptation.empty()) return adapt_and_fire(neurons, current, state, messages);
  if (!neurons.reset) return integrate(neurons, current, state, messages, SendVoltage{});
  switch (*neurons.reset) {
    case Reset::subtract:
      return integrate_and_fire<Reset::subtract>(neurons, current, state, messages);
    case Reset::subtract_delayed:
      return integrate_and_fire<Reset::subtract_delayed>(neurons, current, state, messages);
    case Reset::subtract_no_delay:
      return integrate_and_fire<Reset::subtract_no_delay>(neurons, current, state, messages);
    case Reset::zero:
      return integrate_and_fire<Reset::zero>(neurons, current, state, messages);
    case Reset::zero_delayed:
      return integrate_and_fire<Reset::zero_delayed>(neurons, current, state, messages);
    case Reset::none:
      return integrate_and_fire<Reset::none>(neurons, current, state, messages);
  }
}

}  // namespace lifc::simulate::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc::simulate {

Neurons::Neurons(const FloatPopulation& population)
    : size(population.size),
      gain(population.gain),
      has_gain(std::ranges::count(population.gain, 1.0F) != std::ssize(population.gain)),
      current_decay(population.current ? to_floats(population.current->keep) : Floats()),
      voltage_decay(population.voltage.keep),
      voltage_bias(population.voltage_bias),
      initial_voltage(to_floats(population.voltage.initial)) {
  for (const auto& bias : population.biases) {
    biases.push_back({bias.first_step, to_floats(bias.values)});
  }
  if (population.floor) floor = to_floats(*population.floor);
  if (const auto& adaptation = population.adaptation) {
    initial_adaptation = to_floats(adaptation->initial);
    for (const auto& term : adaptation->terms)
      terms.push_back({term.to, term.from, term.after_spike, to_floats(term.factors)});
  }
  if (!population.firing) return;
  const FloatFiring& firing = *population.firing;
  if (firing.max_spikes) max_spikes = static_cast<float>(*firing.max_spikes);
  reset = firing.reset;
  message = firing.message;
  threshold = Parameter(firing.threshold);
  reset_value = Parameter(firing.reset_value);
  std::vector<float> quiet = firing.threshold;
  if (firing.comparison == Comparison::ge) {
    for (float& v : quiet) v = std::nextafter(v, -std::numeric_limits<float>::infinity());
  }
  quiet_voltage = Parameter(quiet);
}

void NeuronState::restart(const Neurons& neurons) {
  current.assign(neurons.current_decay.size(), 0.0F);
  peak_voltage.resize(neurons.initial_voltage.size());
  voltage = neurons.initial_voltage;
  adaptation = neurons.initial_adaptation;
  spikes.assign(adaptation.size(), 0.0F);
}

void finish_drive(const Neurons& neurons, std::size_t step, float* drive) {
  LIFC_DISPATCH(finish_lanes)(neurons, step, drive);
}

void step_neurons(const Neurons& neurons, const float* drive, NeuronState& state, float* messages) {
  LIFC_DISPATCH(step_lanes)(neurons, drive, state, messages);
}

}  // namespace lifc::simulate

#endif
