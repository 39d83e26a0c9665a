#include "compiler/mapping/mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Counts each core's destinations. Where they exceed the limit, lowers its population's neurons
/// per core and returns false.
bool fit_unicast_tables(const Program& program, const Target& target, const Links& links,
                        Mapping& mapping, std::vector<std::size_t>& max_neurons) {
  const std::size_t limit = target.limits.routing_entries;
  bool fits = true;
  for (std::size_t c = 0; c < mapping.cores.size(); ++c) {
    Core& core = mapping.cores[c];
    std::size_t entries = 0;
    for (const Link& link : links[c]) entries += link.neurons;
    core.routing_entries = std::max(core.routing_entries, entries);
    if (entries <= limit) continue;
    if (core.neurons == 1) {
      throw Error(
          fmt::format("neuron {} of {} alone needs {} routing entries; a core of target {} has {}",
                      core.first_neuron, quote(program.populations[core.population].name), entries,
                      quote(target.name), limit),
          "give the neuron fewer targets");
    }
    // Smaller cores also mean more destinations, so aim a little below the limit.
    std::size_t& most = max_neurons[core.population];
    most = std::clamp<std::size_t>(core.neurons * limit * 9 / (entries * 10), 1, most);
    fits = false;
  }
  return fits;
}

void fit_multicast_tables(const Target& target, const Links& links, Mapping& mapping) {
  std::vector<std::size_t> entries(mapping.chips());
  for (std::size_t sender = 0; sender < links.size(); ++sender) {
    if (links[sender].empty()) continue;
    std::set<std::size_t> chips;
    if (sender < mapping.cores.size()) chips.insert(mapping.cores[sender].chip);
    for (const Link& link : links[sender]) chips.insert(chips.end(), mapping.cores[link.core].chip);
    for (const std::size_t chip : chips) ++entries[chip];
  }
  const auto fullest = std::ranges::max_element(entries);
  if (*fullest > target.limits.routing_entries) {
    throw Error(
        fmt::format("chip {} needs {} routing entries; target {} has {}", fullest - entries.begin(),
                    *fullest, quote(target.name), target.limits.routing_entries),
        fmt::format("use fewer {} or more {}, so that fewer cores send", option("weight-bits"),
                    option("neurons-per-core")));
  }
  for (Core& core : mapping.cores) core.routing_entries = entries[core.chip];
}

/// Names the resource of which the cores use the largest share.
[[noreturn]] void refuse_size(const Target& target, const Mapping& mapping,
                              std::size_t neurons_per_core, std::size_t max_chips) {
  const CoreLimits& limits = target.limits;
  struct Resource {
    const char* name;
    std::size_t per_core;
    std::size_t need = 0;
  };
  std::vector<Resource> resources{{"bytes of core memory", limits.memory_bytes},
                                  {"neurons", neurons_per_core},
                                  {"routing entries", limits.routing_entries}};
  for (const Core& core : mapping.cores) {
    resources[0].need += core.memory_bytes;
    resources[1].need += core.neurons;
    resources[2].need += limits.routing == Routing::unicast ? core.routing_entries : 0;
  }
  const Resource& scarcest = *std::ranges::max_element(resources, {}, [](const Resource& resource) {
    return static_cast<double>(resource.need) / static_cast<double>(resource.per_core);
  });
  const std::size_t cores = max_chips * limits.slots.size();
  throw Error(
      fmt::format(
          "the network needs {} cores, but {} of target {} can hold {}; it is limited most by {} "
          "({} needed, {} available)",
          mapping.cores.size(), counted(max_chips, "chip"), quote(target.name), cores,
          scarcest.name, scarcest.need, cores * scarcest.per_core),
      fmt::format("allow {} {}, or use fewer {}", option("max-chips"),
                  (mapping.cores.size() + limits.slots.size() - 1) / limits.slots.size(),
                  option("weight-bits")));
}

}  // namespace

void check_neurons_fit(const std::vector<std::size_t>& sizes, const Target& target,
                       const MappingOptions& options) {
  const CoreLimits& limits = target.limits;
  const std::size_t per_core =
      std::min(options.neurons_per_core.value_or(limits.neurons), limits.neurons);
  Mapping fewest;
  for (const std::size_t size : sizes) {
    for (std::size_t first = 0; options.max_chips && first < size; first += per_core)
      fewest.cores.push_back({.neurons = std::min(per_core, size - first)});
  }
  if (options.max_chips && !fewest.cores.empty() &&
      (fewest.cores.size() - 1) / limits.slots.size() >= *options.max_chips)
    refuse_size(target, fewest, per_core, *options.max_chips);
}

void check_slots(const Mapping& mapping, const Target& target) {
  for (const Core& core : mapping.cores) {
    if (core.slot < target.limits.slots.size()) continue;
    throw Error(fmt::format("the mapping uses core {} of a chip; target {} has {}", core.slot,
                            quote(target.name), target.limits.slots.size()),
                "compile the model again");
  }
}

Mapping map_to_cores(const Program& program, const Target& target, const MappingOptions& options,
                     std::vector<std::size_t> max_neurons) {
  const CoreLimits& limits = target.limits;
  const std::size_t neurons_per_core =
      std::min(options.neurons_per_core.value_or(limits.neurons), limits.neurons);
  max_neurons.resize(program.populations.size(), neurons_per_core);
  while (true) {
    Mapping mapping{.tick_seconds =
                        options.tick_seconds ? options.tick_seconds : target.costs.tick_seconds};
    for (std::size_t p = 0; p < max_neurons.size(); ++p)
      partition(program, p, target, std::min(max_neurons[p], neurons_per_core), mapping.cores);
    if (options.max_chips &&
        (mapping.cores.size() - 1) / limits.slots.size() >= *options.max_chips) {
      refuse_size(target, mapping, neurons_per_core, *options.max_chips);
    }
    const Links links = find_links(program, mapping);
    if (limits.routing == Routing::unicast &&
        !fit_unicast_tables(program, target, links, mapping, max_neurons))
      continue;
    place(mapping, links, limits);
    if (limits.routing == Routing::multicast) fit_multicast_tables(target, links, mapping);
    return mapping;
  }
}

}  // namespace lifc
