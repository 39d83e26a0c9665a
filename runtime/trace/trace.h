#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// What to record of one population.
struct Watch {
  bool messages = false;
  bool voltages = false;
  /// A population without a current stage has none to record.
  bool currents = false;
};

/// One entry per population.
using Recording = std::vector<Watch>;

/// What one population did in its own steps, so that latency is removed. State is read after the
/// step. What was not recorded has no samples.
template <class T>
struct PopulationTrace {
  Samples<T> messages;
  Samples<T> voltages;
  Samples<T> currents;
  /// Neuron-steps in which the drive, current or voltage left its bounds.
  std::uint64_t overflows = 0;

  bool operator==(const PopulationTrace&) const = default;
};

using Trace = std::vector<PopulationTrace<std::int32_t>>;
using FloatTrace = std::vector<PopulationTrace<float>>;

/// Returns zeroed room for what `watch` asks of a population.
template <class T>
PopulationTrace<T> blank_trace(const Watch& watch, std::size_t samples, std::size_t steps,
                               std::size_t size, bool has_current) {
  const auto room = [&](bool wanted) {
    return wanted ? Samples<T>::zeros(samples, steps, size) : Samples<T>{};
  };
  return {room(watch.messages), room(watch.voltages), room(watch.currents && has_current)};
}

/// Throws unless `input` has the program's steps and width. Defined for float and std::int32_t.
template <class T>
void check_shape(const Program& program, const Samples<T>& input);

/// Returns zeroed room for a run. Throws unless `input` has the program's shape, and `recording` an
/// entry per population.
Trace blank_trace(const Program& program, const Samples<std::int32_t>& input,
                  const Recording& recording);

/// Returns zeroed room for so many steps of one sample of a continuous program.
Trace blank_piece(const Program& program, std::size_t steps, const Recording& recording);

/// Copies as many steps of the first sample as both have from there on. They hold one recording.
void copy_steps(const Trace& from, std::size_t first, Trace& into, std::size_t place);

/// Asks for every variable of every population.
Recording record_everything(std::size_t populations);

/// Takes one sample on by each piece of input that it is given, and returns that piece's trace.
template <class T>
using Continuation = std::function<std::vector<PopulationTrace<T>>(const Samples<T>&)>;

std::uint64_t total_overflows(const Trace& trace);

struct Difference {
  std::size_t sample = 0;
  std::size_t step = 0;
  std::size_t population = 0;
  std::size_t neuron = 0;
  /// "spike", "voltage" or "current".
  std::string variable;
  std::int32_t expected = 0;
  std::int32_t actual = 0;

  bool operator==(const Difference&) const = default;
};

struct TraceComparison {
  /// Recorded values that differ.
  std::uint64_t mismatches = 0;
  /// The first by sample, step, population and neuron.
  std::optional<Difference> first;
};

/// Compares every recorded value. Both traces must hold the same recording of the same samples.
TraceComparison compare(const Trace& expected, const Trace& actual);

}  // namespace lifc
