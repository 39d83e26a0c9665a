#include "backends/target/links.h"

#include "runtime/base/interrupt.h"

namespace lifc {

NeuronIndex::NeuronIndex(const Program& program, const Mapping& mapping) {
  for (std::size_t c = 0; c < mapping.cores.size(); ++c) {
    if (mapping.cores[c].first_neuron == 0) firsts_.push_back(senders_.size());
    senders_.insert(senders_.end(), mapping.cores[c].neurons, static_cast<std::uint32_t>(c));
  }
  for (const Input& input : program.inputs) {
    input_firsts_.push_back(senders_.size());
    senders_.insert(senders_.end(), input.size(), static_cast<std::uint32_t>(mapping.cores.size()));
  }
}

std::vector<std::vector<Axon>> find_axons(const Program& program, const Mapping& mapping,
                                          const NeuronIndex& index) {
  std::vector<std::vector<const Projection*>> incoming(program.populations.size());
  for (const Projection& projection : program.projections)
    incoming[projection.target].push_back(&projection);
  std::vector<std::vector<Axon>> axons(mapping.cores.size());
  std::vector<std::uint32_t> synapses(index.size());
  // Of a convolution, how many neurons read each position, and those that any reads.
  std::vector<std::uint32_t> readers(index.size());
  std::vector<std::size_t> positions;
  for (std::size_t c = 0; c < axons.size(); ++c) {
    throw_if_interrupted();
    const Core& core = mapping.cores[c];
    for (const Projection* projection : incoming[core.population]) {
      const std::size_t first = index.first(projection->source);
      const auto add = [&](std::size_t source, std::uint32_t count) {
        if (synapses[first + source] == 0)
          axons[c].push_back({static_cast<std::uint32_t>(first + source)});
        synapses[first + source] += count;
      };
      const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection->weights);
      for (std::size_t i = core.first_neuron; i < core.first_neuron + core.neurons; ++i) {
        if (conv == nullptr) {
          for_each_synapse(projection->weights, i,
                           [&](std::size_t source, int) { add(source, 1); });
          continue;
        }
        for_each_position(conv->geometry, i, [&](std::size_t source) {
          if (readers[source]++ == 0) positions.push_back(source);
        });
      }
      if (conv == nullptr) continue;
      const ConvGeometry& g = conv->geometry;
      for (std::size_t offset = 0; offset < g.sources() / g.groups;
           offset += g.sources() / g.in_channels) {
        for (const std::size_t source : positions) add(source + offset, readers[source]);
      }
      for (const std::size_t source : positions) readers[source] = 0;
      positions.clear();
    }
    for (Axon& axon : axons[c]) {
      axon.synapses = synapses[axon.neuron];
      synapses[axon.neuron] = 0;
    }
  }
  return axons;
}

Links find_links(const Program& program, const Mapping& mapping) {
  const NeuronIndex index(program, mapping);
  const auto axons = find_axons(program, mapping, index);
  Links links(mapping.cores.size() + 1);
  for (std::uint32_t c = 0; c < axons.size(); ++c) {
    for (const Axon& axon : axons[c]) {
      std::vector<Link>& from = links[index.sender(axon.neuron)];
      if (from.empty() || from.back().core != c) from.push_back({c});
      ++from.back().neurons;
    }
  }
  return links;
}

}  // namespace lifc
