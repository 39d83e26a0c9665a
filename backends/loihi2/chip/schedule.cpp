#include "backends/loihi2/chip/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "backends/loihi2/chip/fields.h"
#include "runtime/base/integer.h"

namespace lifc::loihi2 {
namespace {

/// Empties a relay, whatever it held.
constexpr std::int32_t relay_inhibition = 1 << 22;
/// What a neuron's 16-bit drive takes in one step, and its 24-bit current in total, with a margin.
constexpr double most_per_step = 32767;
constexpr double most_in_total = 98304;

/// By line, each neuron's weight.
using Columns = std::map<std::uint32_t, std::vector<std::int16_t>>;

/// Adds `values` to a population's drive during some of its own steps. A weight holds one signed
/// byte of a value, and the line's graded message supplies that byte's place.
void add_drive(Schedule& schedule, Columns& columns, const Population& population,
               std::size_t own_step, std::size_t end_step, std::vector<std::int32_t> values) {
  if (own_step >= end_step) return;
  for (std::int32_t place = 1; place <= 1 << 16; place <<= 8) {
    std::vector<std::int16_t> weights(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto byte = static_cast<std::int32_t>(wrap_to_bits(values[i], 8));
      weights[i] = static_cast<std::int16_t>(2 * byte);
      values[i] = (values[i] - byte) / 256;
    }
    if (std::ranges::all_of(weights, [](int weight) { return weight == 0; })) continue;
    const ControlLine line{population.start_step + own_step - 1, end_step - own_step, place};
    const auto index = std::ranges::find(schedule.lines, line) - schedule.lines.begin();
    if (index == std::ssize(schedule.lines)) schedule.lines.push_back(line);
    columns[static_cast<std::uint32_t>(index)] = std::move(weights);
  }
}

/// What may reach a population from the previous clearing period.
struct LateDrive {
  std::size_t steps = 0;
  /// Per neuron, its largest excitation.
  std::vector<double> excitation;
};

LateDrive late_drive(const Program& program, std::size_t p) {
  LateDrive late{0, std::vector<double>(program.populations[p].size)};
  for (const Projection& projection : program.projections) {
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (projection.target != p || lag == 0) continue;
    auto sent = interval_cast<double>(message_range(program, projection.source));
    if (!is_input(projection.source) && is_relay(program.populations[projection.source]))
      sent.high = program.populations[projection.source].drive_bounds.max;
    for (std::size_t i = 0; i < late.excitation.size(); ++i) {
      const double most =
          sum_range<double>(projection.weights, i, [&](std::size_t) { return sent; }).high;
      late.excitation[i] += std::ldexp(most, projection.shift);
      if (most > 0) late.steps = std::max(late.steps, lag);
    }
  }
  return late;
}

void add_inhibition(Schedule& schedule, Columns& columns, const Program& program, std::size_t p) {
  const Population& population = program.populations[p];
  if (is_relay(population)) {
    add_drive(schedule, columns, population, program.most_steps(), schedule.period_steps,
              std::vector<std::int32_t>(population.size, -relay_inhibition));
    return;
  }
  const LateDrive late = late_drive(program, p);
  if (late.steps == 0) return;
  const double leak = 1 - std::ldexp(population.current->keep[0], -population.current->decay_bits);
  const double most = std::min(
      most_per_step, most_in_total * std::max(1.0 / static_cast<double>(late.steps), leak));
  std::vector<std::int32_t> values(population.size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = -static_cast<std::int32_t>(std::min(std::ceil(late.excitation[i]), most));
  }
  const std::size_t pause = population.clearing->period_steps;
  add_drive(schedule, columns, population, pause, pause + late.steps, std::move(values));
}

SparseWeights<std::int16_t> to_rows(const Columns& columns, std::size_t size, std::size_t lines) {
  SparseWeights<std::int16_t> rows{size, lines, {0}};
  for (std::size_t i = 0; i < size; ++i) {
    for (const auto& [line, weights] : columns) {
      if (weights[i] == 0) continue;
      rows.columns.push_back(line);
      rows.values.push_back(weights[i]);
    }
    rows.row_starts.push_back(static_cast<std::uint32_t>(rows.values.size()));
  }
  return rows;
}

}  // namespace

Schedule schedule_samples(const Program& program) {
  Schedule schedule{.quiet_steps = std::vector<std::size_t>(program.populations.size())};
  bool pauses = false;
  for (const Projection& projection : program.projections) {
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    pauses = pauses || (lag > 0 && !is_never_cleared(program));
    if (is_input(projection.source)) continue;
    schedule.quiet_steps[projection.source] =
        std::max(schedule.quiet_steps[projection.source], lag);
  }
  schedule.period_steps = std::bit_ceil(program.most_steps()) * (pauses ? 2 : 1);

  std::vector<Columns> columns(program.populations.size());
  for (std::size_t p = 0; p < columns.size(); ++p) {
    const Population& population = program.populations[p];
    for (const auto& bias : population.biases) {
      add_drive(schedule, columns[p], population, bias.first_step, program.most_steps(),
                bias.values);
    }
    if (pauses) add_inhibition(schedule, columns[p], program, p);
  }
  for (std::size_t p = 0; p < columns.size(); ++p) {
    schedule.control.push_back(
        to_rows(columns[p], program.populations[p].size, schedule.lines.size()));
  }
  return schedule;
}

}  // namespace lifc::loihi2
