#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/program/mapping.h"
#include "runtime/program/program.h"

namespace lifc {

/// A core that has synapses from some sender.
struct Link {
  /// An index into `Mapping::cores`.
  std::uint32_t core = 0;
  /// How many of the sender's neurons reach it.
  std::uint32_t neurons = 0;
};

/// Who must hear whom: an entry for each core and a last one for the input, each in ascending
/// order of core.
using Links = std::vector<std::vector<Link>>;

/// Numbers all neurons in the order of their populations, with the input's values last.
class NeuronIndex {
 public:
  /// The cores' places are not read.
  NeuronIndex(const Program& program, const Mapping& mapping);

  std::size_t size() const { return senders_.size(); }
  /// The number of the first neuron of a population, or value of an input.
  std::size_t first(std::size_t source) const {
    return is_input(source) ? input_firsts_[input_index(source)] : firsts_[source];
  }
  /// The neuron's entry in `Links`.
  std::uint32_t sender(std::size_t neuron) const { return senders_[neuron]; }

 private:
  std::vector<std::size_t> firsts_;
  std::vector<std::size_t> input_firsts_;
  std::vector<std::uint32_t> senders_;
};

/// Calls visit(source) for each position of `target`'s window, with the first of the channels that
/// it reads there. The others follow at intervals of a channel's size.
template <class Visit>
void for_each_position(const ConvGeometry& g, std::size_t target, Visit visit) {
  const std::size_t group = target / (g.targets() / g.groups);
  const std::size_t out_row = target / g.columns.output % g.rows.output;
  const std::size_t out_column = target % g.columns.output;
  const std::size_t first = group * (g.sources() / g.groups);
  for (std::size_t i = 0; i < g.rows.kernel; ++i) {
    const std::size_t row = g.rows.position(out_row, i);
    for (std::size_t j = 0; row < g.rows.input && j < g.columns.kernel; ++j) {
      const std::size_t column = g.columns.position(out_column, j);
      if (column < g.columns.input) visit(first + row * g.columns.input + column);
    }
  }
}

/// A source neuron's synapses on one core.
struct Axon {
  /// By `NeuronIndex`.
  std::uint32_t neuron = 0;
  std::uint32_t synapses = 0;
};

/// Returns the axons that arrive at each core.
std::vector<std::vector<Axon>> find_axons(const Program& program, const Mapping& mapping,
                                          const NeuronIndex& index);

Links find_links(const Program& program, const Mapping& mapping);

}  // namespace lifc
