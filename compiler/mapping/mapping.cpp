#include "compiler/mapping/mapping.h"

#include <fmt/format.h>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {

Mapping map_to_cores(const Program& program, const Target& target) {
  const CoreLimits& limits = target.limits;
  Mapping mapping;
  for (std::size_t p = 0; p < program.populations.size(); ++p) {
    std::vector<std::size_t> synapses(program.populations[p].size);
    std::vector<std::size_t> bits(synapses.size());
    for (const Projection& projection : program.projections) {
      if (projection.target != p) continue;
      const bool dense = std::holds_alternative<DenseWeights<std::int16_t>>(projection.weights);
      for (std::size_t i = 0; i < synapses.size(); ++i) {
        for_each_synapse(projection.weights, i, [&](std::size_t, int) {
          ++synapses[i];
          bits[i] +=
              static_cast<std::size_t>(projection.weight_bits) + (dense ? 0 : limits.index_bits);
        });
      }
    }
    for (std::size_t i = 0; i < synapses.size(); ++i) {
      const std::size_t bytes = (bits[i] + 7) / 8;
      if (bytes > limits.memory_bytes) {
        throw Error(
            fmt::format("neuron {} of {} needs {} bytes of synapses; a core of target {} has {}", i,
                        quote(program.populations[p].name), bytes, quote(target.name),
                        limits.memory_bytes),
            "use fewer --weight-bits, or give the neuron fewer inputs");
      }
      if (i == 0 || mapping.cores.back().neurons == limits.neurons ||
          mapping.cores.back().memory_bytes + bytes > limits.memory_bytes) {
        const std::size_t index = mapping.cores.size();
        mapping.cores.push_back(
            {index / limits.cores_per_chip, index % limits.cores_per_chip, p, i});
      }
      Core& core = mapping.cores.back();
      ++core.neurons;
      core.synapses += synapses[i];
      core.memory_bytes += bytes;
    }
  }
  return mapping;
}

}  // namespace lifc
