#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/program/features.h"

// The neuron's step on values that are functions of its input, once its spikes are fixed, and the
// table of spike trains that follows from it.

namespace lifc {

inline constexpr Features symbolic_features = feature::float_lif;

template <class Number>
struct NeuronConstants {
  Number current_decay = 0;
  Number voltage_decay = 0;
  Number leak = 0;
  Number initial_voltage = 0;
  Number reset_value = 0;
  /// Absent if it does not fire.
  std::optional<Reset> reset = Reset::subtract;
  Number threshold = 1;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the comparison with 0.
  auto operator<=>(const NeuronConstants&) const = default;
};

template <class Value>
struct SymbolicState {
  Value current;
  Value voltage;
};

/// A neuron meets its threshold up to twice in a step.
enum class Meeting : std::uint8_t {
  owed,  ///< the previous step's potential, for the resets that come a step late
  sent,
};

/// Takes the step of `FloatPopulation` from its drive on. `spikes_at(meeting, potential)` returns
/// the message that a potential causes, at most 2^29.
template <class Number, class Value, class SpikesAt>
void step_symbolic(const NeuronConstants<Number>& neuron, Value drive, SymbolicState<Value>& state,
                   SpikesAt&& spikes_at) {
  if (neuron.current_decay != 0) {
    state.current.scale(neuron.current_decay);
    drive.add(state.current);
  }
  state.current = std::move(drive);
  Value& v = state.voltage;
  const Reset reset = neuron.reset.value_or(Reset::none);
  const bool late = reset == Reset::subtract_delayed || reset == Reset::subtract_no_delay;
  const double owed = late ? spikes_at(Meeting::owed, v) : 0;
  v.scale(neuron.voltage_decay);
  v.add(state.current);
  v.add_constant(neuron.leak);
  if (!neuron.reset) return;
  v.add_constant(-neuron.threshold * owed);
  const double sent = spikes_at(Meeting::sent, v);
  if (reset == Reset::subtract || reset == Reset::subtract_no_delay) {
    v.add_constant(-neuron.threshold * (sent - owed));
  } else if (reset == Reset::zero && sent != 0) {
    v = {};
    v.add_constant(neuron.reset_value);
  }
}

/// slope * drive + offset, whose slope is never negative.
template <class Number>
struct DriveLine {
  Number slope = 0;
  Number offset = 0;

  void scale(const Number& factor) { slope *= factor, offset *= factor; }
  void add(const DriveLine& other) { slope += other.slope, offset += other.offset; }
  void add_constant(const Number& value) { offset += value; }
};

/// A neuron's spike train as a step function of its constant drive. It has at most T(T+1)/2
/// breakpoints in T steps (Lemma 4.2 of "Time to Spike?").
template <class Number, class Train>
struct TrainTable {
  /// Ascending.
  std::vector<Number> breakpoints;
  /// Before the first breakpoint, and from each on. Bit t is the spike in step t.
  std::vector<Train> trains;
};

/// The neuron fires once at or above its threshold, and `Train` has a bit for each step.
/// Breakpoints that differ by no more than `same_point` count as one.
template <class Train, class Number>
TrainTable<Number, Train> train_table(const NeuronConstants<Number>& neuron, std::size_t steps,
                                      const Number& same_point) {
  /// A stretch of drives with one train so far. An end is absent at infinity.
  struct Piece {
    std::optional<Number> low;
    std::optional<Number> high;
    SymbolicState<DriveLine<Number>> state;
    Train train{};
  };
  std::vector<Piece> pieces{{.state = {{}, {0, neuron.initial_voltage}}}};
  for (std::size_t step = 0; step < steps; ++step) {
    std::vector<Piece> waiting(std::make_move_iterator(pieces.rbegin()),
                               std::make_move_iterator(pieces.rend()));
    throw_if_interrupted();
    for (pieces.clear(); !waiting.empty();) {
      const Piece before = std::move(waiting.back());
      waiting.pop_back();
      Piece& piece = pieces.emplace_back(before);
      const auto reaches = [&](const DriveLine<Number>& v) {
        if (v.slope == 0) return v.offset >= neuron.threshold;
        const Number point = (neuron.threshold - v.offset) / v.slope;
        if (piece.low && point <= *piece.low + same_point) return true;
        // The part above the point takes this step anew.
        if (!piece.high || point < *piece.high - same_point)
          waiting.push_back({point, std::exchange(piece.high, point), before.state, before.train});
        return false;
      };
      step_symbolic(neuron, {1, 0}, piece.state, [&](Meeting meeting, const auto& v) {
        const bool fires = reaches(v);
        if (fires && meeting == Meeting::sent) piece.train |= Train{1} << step;
        return fires;
      });
    }
  }
  TrainTable<Number, Train> table;
  for (Piece& piece : pieces) {
    if (piece.low && piece.train == table.trains.back()) continue;
    if (piece.low) table.breakpoints.push_back(std::move(*piece.low));
    table.trains.push_back(piece.train);
  }
  return table;
}

}  // namespace lifc
