#include "backends/spinnaker2/chip/core_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/spinnaker2/format/format.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

c::Inflow inflow_of(const Projection& projection) {
  const std::size_t source = projection.source;
  return {&projection, word(is_input(source) ? lifc_input_source - input_index(source) : source),
          projection.delay_steps, projection.weight_bits};
}

std::size_t bytes_of(const LifcLayer& layer) {
  return lifc_core_table_bytes(&layer) + lifc_core_state_bytes(&layer);
}

}  // namespace

c::LayerTable core_table(const Program& program, const Core& core,
                         const std::vector<const Projection*>& incoming) {
  c::LayerRequest request{.share = {core.population, core.first_neuron, core.neurons},
                          .holds_input = program.has_constant_input()};
  for (const Projection* projection : incoming) request.inflows.push_back(inflow_of(*projection));
  c::LayerTable table = c::layer_table(program, request);
  request.is_compact = bytes_of(table.header) > lifc_core_bytes;
  if (request.is_compact) table = c::layer_table(program, request);
  if (bytes_of(table.header) <= lifc_core_bytes && core.neurons <= lifc_core_neurons) return table;
  throw Error(fmt::format("a core of {} has {} neurons in {} bytes; the limits are {} and {}",
                          quote(program.populations[core.population].name), core.neurons,
                          bytes_of(table.header), int{lifc_core_neurons}, int{lifc_core_bytes}),
              "map the program for target 'spinnaker2'");
}

std::size_t memory_needed(const Program& program, const CoreLoad& load) {
  c::LayerRequest request{.share = {load.population, load.first_neuron, load.neurons}};
  std::vector<c::InflowSize> sizes;
  for (const ProjectionLoad& part : load.projections) {
    request.inflows.push_back(inflow_of(program.projections[part.projection]));
    sizes.push_back({part.synapses, part.sources});
  }
  const std::size_t beside = bytes_of({.neurons = word(load.neurons)});
  const std::size_t fast = beside + c::layer_bytes(program, request, sizes);
  request.is_compact = true;
  // Convolutions take their faster form only where it fits.
  return std::max(beside + c::layer_bytes(program, request, sizes),
                  std::min<std::size_t>(fast, lifc_core_bytes));
}

}  // namespace lifc::spinnaker2
