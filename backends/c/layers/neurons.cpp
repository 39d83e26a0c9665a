#include "backends/c/layers/neurons.h"

#include <algorithm>

namespace lifc::c {
namespace {

using Words = std::vector<std::int32_t>;

LifcBounds bounds_record(const Bounds& bounds) {
  LifcOverflow overflow =
      bounds.overflow == Overflow::wrap ? lifc_overflow_wrap : lifc_overflow_keep;
  if (bounds.overflow == Overflow::saturate)
    overflow = bounds.register_bits == 64 ? lifc_overflow_saturate_exact : lifc_overflow_saturate;
  return {bounds.min, bounds.max, overflow};
}

LifcReset reset_code(Reset reset) {
  switch (reset) {
    case Reset::subtract:
      return lifc_reset_subtract;
    case Reset::subtract_delayed:
      return lifc_reset_subtract_delayed;
    case Reset::subtract_no_delay:
      return lifc_reset_subtract_no_delay;
    case Reset::zero:
      return lifc_reset_to_value;
    case Reset::zero_delayed:
      return lifc_reset_to_value_delayed;
    case Reset::none:
      break;
  }
  return lifc_reset_none;
}

std::size_t word_count(const Population& population) {
  return lifc_word_first_factor + (population.adaptation ? population.adaptation->terms.size() : 0);
}

bool has_voltage_bias(const Population& population, const Share& share) {
  return std::ranges::any_of(std::span(population.voltage_bias).subspan(share.first, share.neurons),
                             [](std::int32_t bias) { return bias != 0; });
}

/// Whether saturating 32-bit arithmetic gives its step, if it has no voltage bias.
bool is_plain(const Population& population, const Share& share) {
  const auto& current = population.current;
  const Stage& voltage = population.voltage;
  if (population.drive_shift != 0 || population.adaptation || population.delta ||
      voltage.rounding != Rounding::toward_zero ||
      (current && (current->bounds != Bounds{} || current->rounding != Rounding::toward_zero)))
    return false;
  if (!population.firing) return voltage.bounds == Bounds{voltage.bounds.min, voltage.bounds.max};
  const Firing& firing = *population.firing;
  const bool owes =
      firing.reset == Reset::subtract_delayed || firing.reset == Reset::subtract_no_delay;
  return voltage.bounds == Bounds{} && !(owes && firing.message == Message::count) &&
         std::ranges::min(std::span(firing.threshold).subspan(share.first, share.neurons)) >
             INT32_MIN;
}

/// Returns a neuron's words, as the general loop or else as the others read them.
Words words_of(const Population& population, std::size_t i, Folding folding, bool is_general) {
  const auto leak = [&](const Stage& stage) {
    return static_cast<std::int32_t>((std::int64_t{stage.keep[i]} << (31 - stage.decay_bits)) -
                                     (1LL << 31));
  };
  Words words(word_count(population));
  const std::int64_t bias = (folding.biases ? bias_at<std::int64_t>(population, i, SIZE_MAX) : 0) +
                            (folding.voltage_bias ? population.voltage_bias[i] : 0);
  words[lifc_word_bias] = static_cast<std::int32_t>(bias);
  words[lifc_word_voltage_bias] = folding.voltage_bias ? 0 : population.voltage_bias[i];
  words[lifc_word_voltage_leak] = leak(population.voltage);
  words[lifc_word_initial_voltage] = population.voltage.initial[i];
  words[lifc_word_floor] = population.floor ? (*population.floor)[i] : INT32_MIN;
  if (const auto& current = population.current) {
    words[lifc_word_current_leak] = leak(*current);
    words[lifc_word_initial_current] = current->initial[i];
  }
  if (const auto& firing = population.firing) {
    words[lifc_word_threshold] =
        firing->threshold[i] - (!is_general && firing->comparison == Comparison::ge ? 1 : 0);
    words[lifc_word_reset_value] = firing->reset_value[i];
  } else if (!is_general) {
    words[lifc_word_floor] = std::max(words[lifc_word_floor], population.voltage.bounds.min);
  }
  if (population.delta) words[lifc_word_threshold] = population.delta->threshold;
  if (const auto& adaptation = population.adaptation) {
    words[lifc_word_initial_adaptation] = adaptation->initial[i];
    for (std::size_t k = 0; k < adaptation->terms.size(); ++k)
      words[lifc_word_first_factor + k] = adaptation->terms[k].factors[i];
  }
  return words;
}

/// Returns how many first words include all that differ among some neurons.
std::size_t varying_words(const Population& population, std::size_t first, std::size_t count,
                          Folding folding) {
  const Words common = words_of(population, first, folding, true);
  std::size_t varying = 0;
  for (std::size_t i = first + 1; i < first + count && varying < common.size(); ++i) {
    const Words words = words_of(population, i, folding, true);
    for (std::size_t k = varying; k < words.size(); ++k)
      varying = words[k] != common[k] ? k + 1 : varying;
  }
  return varying;
}

std::optional<LifcLoop> fast_rule(const Population& population, const Share& share) {
  if (!population.firing) return lifc_loop_graded;
  const auto keeps_half = [&](const Stage& stage) {
    return std::ranges::min(std::span(stage.keep).subspan(share.first, share.neurons)) >=
           1 << (stage.decay_bits - 1);
  };
  if (!keeps_half(population.voltage) || (population.current && !keeps_half(*population.current)))
    return std::nullopt;
  if (population.floor || population.firing->message != Message::spike) return std::nullopt;
  const Reset reset = population.firing->reset;
  if (reset == Reset::subtract) return lifc_loop_subtract;
  if (reset == Reset::subtract_delayed) return lifc_loop_subtract_delayed;
  return reset == Reset::zero ? std::optional(lifc_loop_zero) : std::nullopt;
}

void choose_loop(const Population& population, const Layout& layout, Folding folding,
                 LifcSegment& segment) {
  const Share own{0, layout.share().first + segment.first,
                  std::size_t{segment.rows} * segment.width};
  const std::size_t varying = varying_words(population, own.first, own.neurons, folding);
  const auto rule = fast_rule(population, own);
  const bool plain =
      is_plain(population, own) && (folding.voltage_bias || !has_voltage_bias(population, own));
  const Stage& voltage = population.voltage;
  const std::uint32_t no_leak =
      voltage.keep[own.first] == 1 << voltage.decay_bits ? lifc_loop_no_leak : 0;
  if (plain && rule && varying <= 1 && !population.current) {
    segment.own_words = 1;
    segment.loop = lifc_loop_alike + *rule + no_leak;
  } else if (plain && rule && varying <= 2 && layout.stride() == 1 && segment.rows == 1) {
    segment.loop =
        lifc_loop_pairs + *rule + (population.current ? std::uint32_t{lifc_loop_variant} : no_leak);
    segment.own_words = 2;
  } else if (plain && rule && varying == 3 && !population.current && layout.stride() == 1 &&
             segment.rows == 1) {
    segment.loop = lifc_loop_triples + *rule;
    segment.own_words = 3;
  } else if (plain && population.firing) {
    segment.loop = lifc_loop_each;
    segment.own_words = varying > 0 ? word(std::max<std::size_t>(varying, lifc_word_floor + 1)) : 0;
  } else {
    segment.loop = lifc_loop_general;
    segment.own_words = varying > 0 ? word(word_count(population)) : 0;
  }
}

}  // namespace

LifcNeuronModel neuron_model(const Population& population) {
  static_assert(factor_bits == lifc_factor_bits);
  LifcNeuronModel model{.drive = bounds_record(population.drive_bounds),
                        .voltage = bounds_record(population.voltage.bounds),
                        .message = lifc_message_graded,
                        .reset = lifc_reset_none,
                        .drive_shift = word(population.drive_shift),
                        .max_spikes = INT32_MAX};
  if (population.floor) model.parts |= lifc_part_floor;
  if (population.voltage.rounding == Rounding::nearest) model.parts |= lifc_part_nearest_voltage;
  if (const auto& current = population.current) {
    model.parts |= lifc_part_current;
    if (current->rounding == Rounding::nearest) model.parts |= lifc_part_nearest_current;
    model.current = bounds_record(current->bounds);
  }
  if (population.adaptation) {
    model.parts |= lifc_part_adaptation;
    model.terms = word(population.adaptation->terms.size());
  }
  if (const auto& delta = population.delta) {
    model.message = lifc_message_delta;
    model.parts |= lifc_part_adaptation | (delta->rectifies ? lifc_part_rectified_delta : 0);
    model.delta_shift = word(delta->shift);
  }
  if (const auto& firing = population.firing) {
    model.message = firing->message == Message::count ? lifc_message_count : lifc_message_spike;
    model.reset = reset_code(firing->reset);
    model.fires_at_threshold = firing->comparison == Comparison::ge ? 1 : 0;
    model.max_spikes = firing->max_spikes.value_or(INT32_MAX);
  }
  return model;
}

void add_parameters(const Population& population, const Layout& layout, Folding folding,
                    bool& reads_narrow, std::span<LifcSegment> segments, std::string& table) {
  for (LifcSegment& segment : segments) {
    choose_loop(population, layout, folding, segment);
    reads_narrow = reads_narrow && segment.loop < lifc_loop_pairs;
  }
  for (LifcSegment& segment : segments) {
    if (reads_narrow) segment.loop += lifc_loop_variant;
    const auto words = [&](std::size_t i) {
      return words_of(population, layout.share().first + segment.first + i, folding,
                      segment.loop == lifc_loop_general);
    };
    segment.common_at = word(table.size());
    append_all(table, words(0));
    segment.own_at = word(table.size());
    for (std::size_t i = 0; segment.own_words > 0 && i < std::size_t{segment.rows} * segment.width;
         ++i) {
      const Words own = words(i);
      append_all(table, std::span(own).first(segment.own_words));
    }
  }
}

std::size_t parameter_bytes(const Population& population, const Share& share,
                            std::size_t segments) {
  const auto is_uniform = [&](const Words& values) {
    const auto [least, most] =
        std::ranges::minmax(std::span(values).subspan(share.first, share.neurons));
    return least == most;
  };
  const bool is_short = population.firing && is_plain(population, share) &&
                        !has_voltage_bias(population, share) &&
                        is_uniform(population.voltage.initial) &&
                        (!population.current || is_uniform(population.current->initial));
  const std::size_t all = word_count(population);
  return 4 * (segments * all + share.neurons * (is_short ? lifc_word_floor + 1 : all));
}

}  // namespace lifc::c
