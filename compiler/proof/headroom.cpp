#include "compiler/proof/headroom.h"

#include <mutex>

#include "runtime/base/parallel.h"
#include "runtime/engine/engine.h"
#include "runtime/program/neuron_ranges.h"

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

/// Returns the largest share of its bounds that a value in the range takes up.
double share_of(Range range, const Bounds& bounds) {
  const auto share = [](std::int64_t value, double bound) {
    return bound == 0 ? 0 : static_cast<double>(value) / bound;
  };
  return std::max(share(range.low, bounds.min), share(range.high, bounds.max));
}

/// Requires a trace without overflow.
double largest_share(const Population& population, const PopulationTrace<std::int32_t>& trace) {
  const Stage& stage = population.current.value();
  const std::vector<std::int32_t> zeros(population.size);
  Range inflow;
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
        inflow = hull(inflow, exactly(currents[i] - decayed(stage, i, old_currents[i])));
        current = hull(current, exactly(currents[i]));
        voltage = hull(voltage, hull(exactly(peak), exactly(voltages[i])));
      }
      old_currents = currents;
      old_voltages = voltages;
    }
  }
  const Range drive{inflow.low >> population.drive_shift, inflow.high >> population.drive_shift};
  return std::max({share_of(drive, population.drive_bounds), share_of(current, stage.bounds),
                   share_of(voltage, population.voltage.bounds)});
}

}  // namespace

void measure_headroom(const Program& program, const Samples<std::int32_t>& levels,
                      std::size_t threads, std::vector<Safety>& safety) {
  const Program probed = with_currents(program);
  const Engine engine(probed);
  Recording recording(safety.size());
  std::size_t sample_values = 1;
  for (std::size_t p = 0; p < safety.size(); ++p) {
    if (safety[p].proven) continue;
    recording[p] = {.voltages = true, .currents = true};
    sample_values += program.steps * program.populations[p].size;
  }
  const std::size_t batch = std::max<std::size_t>(batch_values / sample_values, 1);
  std::mutex mutex;
  parallel_ranges(levels.count, threads, [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = begin; first < end; first += batch) {
      const Trace trace = engine.run(levels.slice(first, std::min(batch, end - first)), recording);
      for (std::size_t p = 0; p < safety.size(); ++p) {
        if (!recording[p].voltages) continue;
        double headroom = 0;
        if (trace[p].overflows == 0) {
          const double share = largest_share(probed.populations[p], trace[p]);
          if (share <= 0) continue;
          headroom = 1 / share;
        }
        const std::scoped_lock lock(mutex);
        safety[p].headroom = std::min(safety[p].headroom.value_or(headroom), headroom);
      }
    }
  });
}

}  // namespace lifc
