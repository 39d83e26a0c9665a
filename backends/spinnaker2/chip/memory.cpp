#include "backends/spinnaker2/chip/memory.h"

#include "backends/spinnaker2/format/format.h"
#include "backends/spinnaker2/format/neurons.h"

namespace lifc::spinnaker2 {
namespace {

std::size_t synapse_bytes(const Projection& projection, const CoreLoad& load,
                          const ProjectionLoad& part) {
  const auto bits = static_cast<std::uint32_t>(projection.weight_bits);
  if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
    const std::size_t channels = channels_of(conv->geometry, load.first_neuron, load.neurons).count;
    return sizeof(LifcConvolution) +
           lifc_packed_bytes(channels * conv->geometry.kernel_size(), bits);
  }
  if (std::holds_alternative<DenseWeights<std::int16_t>>(projection.weights))
    return lifc_packed_bytes(part.synapses, bits);
  return lifc_sparse_index_bytes(part.sources) +
         lifc_packed_bytes(part.synapses, lifc_target_bits + bits);
}

}  // namespace

ChannelRange channels_of(const ConvGeometry& geometry, std::size_t first_neuron,
                         std::size_t neurons) {
  const std::size_t area = geometry.rows.output * geometry.columns.output;
  const std::size_t first = first_neuron / area;
  return {first, (first_neuron + neurons - 1) / area + 1 - first};
}

std::size_t memory_needed(const Program& program, const CoreLoad& load) {
  const Population& population = program.populations[load.population];
  std::size_t bytes =
      lifc_projections_at(load.neurons, population.biases.size()) + lifc_sums_at(load.neurons);
  if (has_extras(population)) {
    bytes += lifc_extras_bytes(load.neurons,
                               population.adaptation ? population.adaptation->terms.size() : 0) +
             load.neurons * sizeof(LifcExtraState);
  }
  for (const ProjectionLoad& part : load.projections) {
    if (part.synapses == 0) continue;
    const Projection& projection = program.projections[part.projection];
    bytes += sizeof(LifcProjection) + synapse_bytes(projection, load, part) +
             projection.delay_steps * load.neurons * sizeof(std::uint32_t);
  }
  return bytes;
}

}  // namespace lifc::spinnaker2
