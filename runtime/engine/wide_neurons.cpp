// The neuron in 64 bits, one at a time.
//
// Applies to every population. It takes the steps that the vector kernel declines.
// Exact because no intermediate value needs more than 63 bits, but for sums of terms, which wrap.

#include <algorithm>
#include <array>
#include "runtime/engine/neurons.h"

namespace lifc::engine {
namespace {

/// Brings sums within their bounds, and remembers whether any was outside.
class Limiter {
 public:
  std::int32_t operator()(std::int64_t sum, const Bounds& bounds) {
    if (bounds.register_bits == 32) sum = static_cast<std::int32_t>(sum);
    const bool above = sum > bounds.max;
    if (above || sum < bounds.min) {
      overflowed_ = true;
      if (bounds.overflow == Overflow::saturate) return above ? bounds.max : bounds.min;
      if (bounds.overflow == Overflow::wrap) {
        sum = above ? bounds.min + (sum - bounds.max - 1) : bounds.max - (bounds.min - sum - 1);
      }
    }
    return static_cast<std::int32_t>(sum);
  }

  bool overflowed() const { return overflowed_; }

 private:
  bool overflowed_ = false;
};

std::int64_t decayed(const Stage& stage, std::size_t i, std::int32_t state) {
  const std::int64_t one = std::int64_t{1} << stage.decay_bits;
  std::int64_t rounding = one / 2;
  if (stage.rounding == Rounding::toward_zero) rounding = state < 0 ? one - 1 : 0;
  return (std::int64_t{state} * stage.keep[i] + rounding) >> stage.decay_bits;
}

std::int64_t floored(const Population& population, std::size_t i, std::int64_t potential) {
  return population.floor && potential < (*population.floor)[i] ? (*population.floor)[i]
                                                                : potential;
}

/// Returns the sums of the terms, by their target.
std::array<std::int64_t, 3> sum_terms(const Adaptation<std::int32_t>& adaptation, std::size_t i,
                                      std::int64_t voltage, const NeuronArrays& arrays,
                                      std::int64_t inflow) {
  constexpr std::int64_t one = 1 << factor_bits;
  const std::array<std::int64_t, 4> sources{voltage, arrays.adaptations[i], inflow, one};
  std::array<std::int64_t, 3> sums{one / 2, one / 2, one / 2};
  for (const auto& term : adaptation.terms) {
    const std::int64_t factor = term.after_spike && arrays.spiked[i] == 0 ? 0 : term.factors[i];
    std::int64_t& sum = sums[static_cast<std::size_t>(term.to)];
    sum = static_cast<std::int64_t>(sum + static_cast<std::uint64_t>(factor) *
                                              sources[static_cast<std::size_t>(term.from)]);
  }
  for (std::int64_t& sum : sums) sum >>= factor_bits;
  return sums;
}

/// Returns the message, and applies the reset to `voltage`.
std::int32_t fire(const Population& population, std::size_t i, std::int32_t previous,
                  std::int64_t rise, std::int32_t& voltage, Limiter& limit) {
  const Firing& firing = *population.firing;
  const Bounds& bounds = population.voltage.bounds;
  const std::int64_t threshold = firing.threshold[i];
  const std::int64_t lowest_firing = threshold + (firing.comparison == Comparison::gt ? 1 : 0);
  const auto message_at = [&](std::int64_t potential) -> std::int32_t {
    if (potential < lowest_firing) return 0;
    if (firing.message == Message::spike) return 1;
    const auto count = static_cast<std::int32_t>(potential / threshold);
    return std::min(count, firing.max_spikes.value_or(count));
  };

  std::int32_t message = 0;
  switch (firing.reset) {
    case Reset::none:
      return message_at(voltage - rise);
    case Reset::zero_delayed:
      if (message_at(previous) != 0) voltage = firing.reset_value[i];
      return message_at(voltage);
    case Reset::zero:
      message = message_at(voltage);
      if (message != 0) voltage = firing.reset_value[i];
      return message;
    case Reset::subtract_delayed:
      voltage = limit(floored(population, i, voltage - threshold * message_at(previous)), bounds);
      return message_at(voltage);
    case Reset::subtract:
      message = message_at(voltage);
      break;
    case Reset::subtract_no_delay:
      message = message_at(voltage - threshold * message_at(previous));
      break;
  }
  if (message != 0) voltage = limit(voltage - threshold * message, bounds);
  return message;
}

}  // namespace

void send_changes(const Delta& delta, std::span<std::int32_t> sent, std::int32_t* messages) {
  const auto [threshold, shift, rectifies] = delta;
  const std::int32_t least = rectifies ? 0 : INT32_MIN;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    const std::int32_t activation = std::max(messages[i], least);
    const auto change = static_cast<std::int32_t>(static_cast<std::uint32_t>(activation) -
                                                  static_cast<std::uint32_t>(sent[i]));
    const auto size = static_cast<std::int32_t>(change < 0 ? -static_cast<std::uint32_t>(change)
                                                           : static_cast<std::uint32_t>(change));
    const std::int32_t sends = size >= threshold ? -1 : 0;
    sent[i] ^= (sent[i] ^ activation) & sends;
    messages[i] = change >> shift & sends;
  }
}

bool step_wide(const Population& population, std::size_t i, std::int64_t drive,
               const NeuronArrays& arrays) {
  Limiter limit;
  std::int64_t inflow = std::int64_t{limit(drive, population.drive_bounds)}
                        << population.drive_shift;
  if (const auto& stage = population.current) {
    arrays.currents[i] = limit(decayed(*stage, i, arrays.currents[i]) + inflow, stage->bounds);
    inflow = arrays.currents[i];
  }
  std::int32_t& voltage = arrays.voltages[i];
  const std::int32_t previous = voltage;
  std::int64_t sum = decayed(population.voltage, i, previous) + inflow + population.voltage_bias[i];
  std::int64_t rise = 0;
  if (population.adaptation) {
    const auto sums = sum_terms(*population.adaptation, i, previous, arrays, inflow);
    sum += sums[0];
    arrays.adaptations[i] = limit(sums[1], population.voltage.bounds);
    rise = sums[2];
  }
  voltage = limit(floored(population, i, sum), population.voltage.bounds);
  arrays.messages[i] =
      population.firing ? fire(population, i, previous, rise, voltage, limit) : voltage;
  if (population.adaptation) arrays.spiked[i] = arrays.messages[i] != 0 ? -1 : 0;
  return limit.overflowed();
}

}  // namespace lifc::engine
