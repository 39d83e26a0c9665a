#include "compiler/lower/integers.h"

#include <algorithm>
#include <bit>

#include "compiler/passes/algebra.h"

namespace lifc {
namespace {

using Values = std::vector<std::int16_t>;

/// Moves the zeros that all weights end in, up to `most`, into the shift.
void take_common_factor(Projection& projection, int most) {
  Values& values = stored_values(projection.weights);
  unsigned bits = 1U << most;
  for (const int value : values) bits |= static_cast<unsigned>(value);
  const int zeros = std::countr_zero(bits);
  for (std::int16_t& value : values) value = static_cast<std::int16_t>(value >> zeros);
  projection.shift += zeros;
}

void state_as_signed(Projection& projection, const WeightFormat& format) {
  take_common_factor(projection, 8);
  const auto [least, most] = std::ranges::minmax(stored_values(projection.weights));
  const int bits = 1 + std::bit_width(static_cast<unsigned>(std::max<int>({most, ~least, 0})));
  // The kernels for bytes are the fastest.
  projection.weight_bits = std::max(bits, format.default_bits);
}

/// Returns whether a magnitude holds the weights, which with both signs must be even.
bool fits(const Projection& projection, int limit) {
  const Values& values = stored_values(projection.weights);
  const auto [least, most] = std::ranges::minmax(values);
  if (least >= 0 || most <= 0) return -limit < least && most < limit;
  return -limit <= least && most < limit &&
         std::ranges::all_of(values, [](int value) { return value % 2 == 0; });
}

template <class Change>
Projection changed(Projection projection, int shift, Change change) {
  for (std::int16_t& value : stored_values(projection.weights))
    value = static_cast<std::int16_t>(change(value));
  projection.shift += shift;
  if (std::holds_alternative<SparseWeights<std::int16_t>>(projection.weights))
    projection.weights = to_sparse(projection.weights);
  return projection;
}

/// Adds projections that sum to the given one: itself if it can, or else its signs and digits.
void state_as_magnitudes(Projection projection, const Target& target,
                         std::vector<Projection>& stated) {
  const WeightFormat& format = target.formats.weights;
  const int limit = 1 << *format.magnitude_bits;
  const Values& values = stored_values(projection.weights);
  if (std::ranges::none_of(values, std::identity())) return;
  const auto [least, most] = std::ranges::minmax(values);
  projection.weight_bits = format.max_bits;
  if (fits(projection, limit)) return stated.push_back(std::move(projection));
  const bool may_shift = !std::holds_alternative<ConvWeights<std::int16_t>>(projection.weights);
  Projection reduced = projection;
  if (may_shift) take_common_factor(reduced, format.max_shift - projection.shift);
  if (fits(reduced, limit)) return stated.push_back(std::move(reduced));
  if (may_shift && std::ranges::max(stored_values(reduced.weights)) < limit / 2 &&
      std::ranges::min(stored_values(reduced.weights)) >= -limit / 2)
    return stated.push_back(changed(reduced, -1, [](int value) { return 2 * value; }));
  const auto add = [&](int shift, auto change) {
    state_as_magnitudes(changed(projection, shift, change), target, stated);
  };
  if (least < 0 && most > 0) {
    add(0, [](int value) { return std::max(value, 0); });
    add(0, [](int value) { return std::min(value, 0); });
  } else if (may_shift) {
    add(0, [&](int value) { return value % (1 << format.max_shift); });
    add(format.max_shift, [&](int value) { return value / (1 << format.max_shift); });
  } else {
    projection.weights = to_sparse(projection.weights);
    state_as_magnitudes(std::move(projection), target, stated);
  }
}

void widen_decays(Stage& stage, int decay_bits) {
  for (std::int32_t& keep : stage.keep) keep <<= decay_bits - stage.decay_bits;
  stage.decay_bits = decay_bits;
}

/// Shifts the weights and biases in place of their sum.
void shift_before_summing(Program& program, std::size_t p) {
  Population& population = program.populations[p];
  const int shift = std::exchange(population.drive_shift, 0);
  for (Projection& projection : program.projections)
    projection.shift += projection.target == p ? shift : 0;
  for (auto& bias : population.biases) {
    for (std::int32_t& value : bias.values) value *= 1 << shift;
  }
  const auto scaled = [&](std::int64_t bound) {
    return static_cast<std::int32_t>(
        std::clamp<std::int64_t>(bound * (1 << shift), INT32_MIN, INT32_MAX));
  };
  Bounds& bounds = population.drive_bounds;
  bounds = {scaled(bounds.min), scaled(bounds.max), bounds.overflow, bounds.register_bits};
}

}  // namespace

void restate_integers(ProgramFile& file, const Target& target) {
  Program& program = file.program;
  const Capabilities& capabilities = target.capabilities;
  const NumberFormats& formats = target.formats;
  file.is_cut =
      0 < std::erase_if(program.projections, [&](const Projection& projection) {
        return lag_steps(program, projection) >= static_cast<std::int64_t>(program.most_steps());
      });
  for (std::size_t p = 0; p < program.populations.size(); ++p) {
    Population& population = program.populations[p];
    if (population.current) widen_decays(*population.current, formats.current.decay_bits);
    widen_decays(population.voltage, formats.voltage.decay_bits);
    if (formats.drive_shift == 0) shift_before_summing(program, p);
    if (capabilities.stock_neuron && population.firing && program.steps)
      population.clearing = Clearing{std::bit_ceil(*program.steps), 0};
  }
  for (Projection& projection : std::exchange(program.projections, {})) {
    const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights);
    if (const auto& rigid = capabilities.rigid_convolution; conv != nullptr && rigid) {
      const std::string reason =
          projection.delay_steps > 1 ? "it has a delay" : rigid->obstacle(conv->geometry);
      if (!reason.empty()) {
        projection.weights = to_sparse(projection.weights);
        file.notes.push_back(sparse_form_note(projection.name, reason));
      }
    }
    if (stored_values(projection.weights).empty()) continue;
    if (formats.weights.magnitude_bits) {
      state_as_magnitudes(std::move(projection), target, program.projections);
    } else {
      state_as_signed(projection, formats.weights);
      program.projections.push_back(std::move(projection));
    }
  }
}

}  // namespace lifc
