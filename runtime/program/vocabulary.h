#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/limits.h"
#include "runtime/program/neuron.h"

// The terms that the float Network and the integer Program share.

namespace lifc {

/// A projection's `source` is a population's index, or this for the model's k-th input.
constexpr std::size_t from_input(std::size_t k = 0) { return ~k; }
constexpr bool is_input(std::size_t source) { return ~source < limits::inputs; }
constexpr std::size_t input_index(std::size_t source) { return ~source; }

/// A step of input holds the values of all a model's inputs, one after another. Returns the index
/// there of an input's first value.
template <class Model>
std::size_t first_column(const Model& model, std::size_t source) {
  std::size_t column = 0;
  for (std::size_t k = 0; k < input_index(source); ++k) column += model.inputs[k].size();
  return column;
}

template <class Model>
std::size_t source_size(const Model& model, std::size_t source) {
  return is_input(source) ? model.inputs[input_index(source)].size()
                          : model.populations[source].size;
}

template <class Model>
std::size_t neuron_count(const Model& model) {
  std::size_t neurons = 0;
  for (const auto& population : model.populations) neurons += population.size;
  return neurons;
}

enum class Decoder {
  count,        ///< spikes summed over time
  rate,         ///< the count divided by the steps
  first_spike,  ///< 1 / f, for a first spike in step f from 1; silence counts as f = steps + 1
  potential,    ///< potentials summed over time
  none,         ///< the raster itself: spikes, or the potentials of neurons that do not spike
  max,          ///< the largest potential over time
};

/// Whether a decoder reads potentials even of neurons that spike.
constexpr bool reads_potentials(Decoder decoder) {
  return decoder == Decoder::potential || decoder == Decoder::max;
}

enum class Variable { voltage, current };

/// The share of a model's node that one population holds. Each vector has an entry per neuron.
struct TapPart {
  std::size_t population = 0;
  /// Each neuron's index in the node. Where copies of a neuron share one, their values add up.
  std::vector<std::uint32_t> positions;
  /// The node's potential is gain * variable + offset + spike_gain * message.
  Variable variable = Variable::voltage;
  std::vector<double> gain;
  std::vector<double> offset;
  std::vector<double> spike_gain;

  bool operator==(const TapPart&) const = default;
};

/// Says how to read a node of the user's model, in its own order and units, from the populations
/// that the passes have split, shifted and scaled.
struct Tap {
  std::string name;
  std::size_t size = 0;
  bool spiking = true;
  std::vector<TapPart> parts;

  bool operator==(const Tap&) const = default;
};

struct Output {
  std::size_t tap = 0;
  Decoder decoder = Decoder::count;
  /// If present, the decoded values are summed in this many equal groups of neighbours.
  std::optional<std::size_t> classes;
  /// Of the model's Output node.
  std::string name = "output";
  /// Whether it is read, among several, when none is named.
  bool is_default = false;

  bool operator==(const Output&) const = default;
};

/// Returns the tap of a node that one population holds unchanged.
Tap whole_tap(std::string name, std::size_t population, std::size_t size, bool spiking);

/// Returns the tap called `name`, or throws an error that lists the names.
const Tap& find_tap(const std::vector<Tap>& taps, std::string_view name);

/// Returns the output called `name`, or else the only or default one. Throws an error that lists
/// the names if there is none.
const Output& find_output(const std::vector<Output>& outputs,
                          const std::optional<std::string>& name = {});

/// Throws unless the node has what the decoder reads.
void check_decoder(const Tap& tap, Decoder decoder);

/// Throws unless so many outputs can vote in `classes` equal groups.
void check_classes(std::size_t outputs, std::size_t classes);

// The command line's spellings. A parser throws an error that lists the choices.
std::string_view name_of(Comparison comparison);
std::string_view name_of(Reset reset);
std::string_view name_of(Decoder decoder);
Comparison parse_comparison(std::string_view text);
Reset parse_reset(std::string_view text);
Decoder parse_decoder(std::string_view text);

}  // namespace lifc
