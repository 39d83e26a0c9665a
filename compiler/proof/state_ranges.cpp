#include "compiler/proof/state_ranges.h"

#include <mutex>

#include "runtime/base/parallel.h"
#include "runtime/reference/reference.h"

namespace lifc {
namespace {

/// Recorded states in one run of the engine.
constexpr std::size_t batch_values = std::size_t{1} << 17;

/// Returns the same program with a current stage in every population, whose record gives away the
/// drive and the voltage before a reset.
Program with_currents(Program program) {
  for (Population& population : program.populations) {
    if (population.current) continue;
    const std::vector<std::int32_t> zeros(population.size);
    population.current = {.keep = zeros, .initial = zeros};
  }
  return program;
}

/// Returns the inflow behind a change of current. A change that no drive within its bounds explains
/// is taken for a wrap, if that does explain it.
std::int64_t inflow_behind(std::int64_t change, const Population& population,
                           const Bounds& current) {
  const auto fits = [&](std::int64_t inflow) {
    const std::int64_t drive = inflow >> population.drive_shift;
    return population.drive_bounds.min <= drive && drive <= population.drive_bounds.max;
  };
  if (fits(change) || current.overflow != Overflow::wrap) return change;
  const std::int64_t span = std::int64_t{current.max} - current.min + 1;
  const std::int64_t unwrapped = change < 0 ? change + span : change - span;
  return fits(unwrapped) ? unwrapped : change;
}

/// No trace holds the adaptation, so the reference takes each neuron through its currents again.
Range adaptation_in(Population population, const Samples<std::int32_t>& currents) {
  population.current.reset();
  population.drive_bounds = {};
  population.drive_shift = 0;
  Range range;
  for (std::size_t sample = 0; sample < currents.count; ++sample) {
    for (std::size_t i = 0; i < population.size; ++i) {
      ReferenceNeuron neuron = initial_neuron(population, i);
      for (std::size_t step = 0; step < currents.steps; ++step) {
        if (clears_at(population, step)) neuron = {};
        step_neuron(population, i, currents.at(sample, step)[i], neuron);
        range.include(neuron.adaptation);
      }
    }
  }
  return range;
}

StateRanges ranges_in(const Population& population, const PopulationTrace<std::int32_t>& trace) {
  const Stage& stage = population.current.value();
  const std::vector<std::int32_t> zeros(population.size);
  Range inflows;
  Range current;
  Range voltage;
  for (std::size_t sample = 0; sample < trace.voltages.count; ++sample) {
    std::span<const std::int32_t> old_currents = stage.initial;
    std::span<const std::int32_t> old_voltages = population.voltage.initial;
    for (std::size_t step = 0; step < trace.voltages.steps; ++step) {
      if (clears_at(population, step)) old_currents = old_voltages = zeros;
      const auto currents = trace.currents.at(sample, step);
      const auto voltages = trace.voltages.at(sample, step);
      for (std::size_t i = 0; i < population.size; ++i) {
        const std::int64_t peak = decayed(population.voltage, i, old_voltages[i]) + currents[i] +
                                  population.voltage_bias[i];
        const std::int64_t kept = decayed(stage, i, old_currents[i]);
        const std::int64_t inflow = inflow_behind(currents[i] - kept, population, stage.bounds);
        inflows = hull(inflows, exactly(inflow));
        current = hull(current, exactly(kept + inflow));
        voltage.include(voltages[i]);
        if (!population.adaptation)
          voltage.include(population.floor ? std::max<std::int64_t>(peak, (*population.floor)[i])
                                           : peak);
      }
      old_currents = currents;
      old_voltages = voltages;
    }
  }
  return {{inflows.low >> population.drive_shift, inflows.high >> population.drive_shift},
          current,
          voltage,
          trace.overflows,
          population.adaptation ? adaptation_in(population, trace.currents) : Range{}};
}

}  // namespace

double share_of_bounds(Range range, const Bounds& bounds) {
  const auto share = [](std::int64_t value, double bound) {
    return bound == 0 ? 0 : static_cast<double>(value) / bound;
  };
  return std::max({0.0, share(range.low, bounds.min), share(range.high, bounds.max)});
}

double share_of_bounds(const StateRanges& ranges, const Population& population) {
  return std::max(
      {share_of_bounds(ranges.drive, population.drive_bounds),
       share_of_bounds(ranges.current, population.current ? population.current->bounds : Bounds{}),
       share_of_bounds(hull(ranges.voltage, ranges.adaptation), population.voltage.bounds)});
}

RangeObserver::RangeObserver(const Program& program, const std::vector<bool>& watched)
    : probed_(with_currents(program)),
      engine_(probed_),
      recording_(watched.size()),
      ranges_(watched.size()) {
  for (std::size_t p = 0; p < watched.size(); ++p) {
    if (!watched[p]) continue;
    recording_[p] = {.voltages = true, .currents = true};
    step_values_ += program.populations[p].size;
  }
}

void RangeObserver::add(const Samples<std::int32_t>& levels, std::size_t threads) {
  const std::size_t batch = std::max<std::size_t>(batch_values / (step_values_ * levels.steps), 1);
  std::mutex mutex;
  parallel_ranges(levels.count, threads, [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = begin; first < end; first += batch) {
      const Trace trace =
          engine_.run(levels.slice(first, std::min(batch, end - first)), recording_);
      for (std::size_t p = 0; p < ranges_.size(); ++p) {
        if (!recording_[p].voltages) continue;
        const StateRanges more = ranges_in(probed_.populations[p], trace[p]);
        const std::scoped_lock lock(mutex);
        StateRanges& all = ranges_[p];
        all = {hull(all.drive, more.drive), hull(all.current, more.current),
               hull(all.voltage, more.voltage), all.overflows + more.overflows,
               hull(all.adaptation, more.adaptation)};
      }
    }
  });
}

}  // namespace lifc
