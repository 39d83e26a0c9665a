#include "models/simulate/neurons.h"

#include <algorithm>
#include <cmath>

namespace lifc {
namespace {

/// `spikes_at(potential, threshold)` gives the message. A loop per rule lets each vectorise.
template <class SpikesAt>
void fire(const FloatFiring& firing, FloatState& state, std::span<float> messages,
          SpikesAt spikes_at) {
  const float* __restrict threshold = firing.threshold.data();
  const float* __restrict reset_value = firing.reset_value.data();
  const float* __restrict v = state.peak_voltage.data();
  float* __restrict u = state.voltage.data();  // The previous step's, until it is assigned.
  float* __restrict s = messages.data();
  const std::size_t size = messages.size();
  switch (firing.reset) {
    case Reset::subtract:
      for (std::size_t i = 0; i < size; ++i) s[i] = spikes_at(v[i], threshold[i]);
      for (std::size_t i = 0; i < size; ++i) u[i] = v[i] - threshold[i] * s[i];
      break;
    case Reset::subtract_delayed:
      for (std::size_t i = 0; i < size; ++i) s[i] = spikes_at(u[i], threshold[i]);
      for (std::size_t i = 0; i < size; ++i) u[i] = v[i] - threshold[i] * s[i];
      for (std::size_t i = 0; i < size; ++i) s[i] = spikes_at(u[i], threshold[i]);
      break;
    case Reset::subtract_no_delay:
      // snnTorch's order of operations, which decides the rounding.
      for (std::size_t i = 0; i < size; ++i) {
        const float owed = spikes_at(u[i], threshold[i]);
        const float w = v[i] - threshold[i] * owed;
        s[i] = spikes_at(w, threshold[i]);
        u[i] = w - threshold[i] * (s[i] - owed);
      }
      break;
    case Reset::zero:
      for (std::size_t i = 0; i < size; ++i) s[i] = spikes_at(v[i], threshold[i]);
      for (std::size_t i = 0; i < size; ++i) u[i] = s[i] != 0 ? reset_value[i] : v[i];
      break;
    case Reset::none:
      for (std::size_t i = 0; i < size; ++i) s[i] = spikes_at(u[i] = v[i], threshold[i]);
      break;
  }
}

}  // namespace

void FloatState::restart(const FloatPopulation& population) {
  current.assign(population.size, 0.0F);
  peak_voltage.resize(population.size);
  voltage = population.initial_voltage;
}

void step_neurons(const FloatPopulation& population, std::span<const float> drive,
                  FloatState& state, std::span<float> messages) {
  if (population.has_current()) {
    for (std::size_t i = 0; i < population.size; ++i) {
      state.current[i] = population.current_decay[i] * state.current[i] + drive[i];
    }
  } else {
    std::ranges::copy(drive, state.current.begin());
  }
  for (std::size_t i = 0; i < population.size; ++i) {
    state.peak_voltage[i] = population.voltage_decay[i] * state.voltage[i] + state.current[i] +
                            population.voltage_bias[i];
  }
  if (!population.firing) {
    state.voltage = state.peak_voltage;
    std::ranges::copy(state.voltage, messages.begin());
    return;
  }
  const FloatFiring& firing = *population.firing;
  const bool strict = firing.comparison == Comparison::gt;
  if (firing.message == Message::count) {
    fire(firing, state, messages, [strict](float v, float threshold) {
      return (strict ? v > threshold : v >= threshold) ? std::floor(v / threshold) : 0.0F;
    });
  } else if (strict) {
    fire(firing, state, messages,
         [](float v, float threshold) { return v > threshold ? 1.0F : 0; });
  } else {
    fire(firing, state, messages,
         [](float v, float threshold) { return v >= threshold ? 1.0F : 0; });
  }
}

}  // namespace lifc
