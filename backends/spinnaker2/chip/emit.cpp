#include "backends/spinnaker2/chip/emit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <stdexcept>

#include "backends/spinnaker2/chip/core_table.h"
#include "backends/spinnaker2/format/firmware_sources.h"
#include "backends/spinnaker2/format/format.h"
#include "backends/spinnaker2/sdk/network.h"
#include "backends/spinnaker2/sdk/tables.h"
#include "backends/target/links.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

/// Returns the key of each core's packets and, last, of the input's. They ascend.
std::vector<std::uint32_t> assign_keys(const Program& program, const Mapping& mapping) {
  std::vector<std::uint32_t> keys;
  std::size_t part = 0;
  for (const Core& core : mapping.cores) {
    part = core.first_neuron == 0 ? 0 : part + 1;
    if (part >> lifc_part_bits != 0) {
      throw Error(fmt::format("{} needs more than the {} cores that routing keys can tell apart",
                              quote(program.populations[core.population].name), part),
                  fmt::format("allow more {}, or use fewer {}", option("neurons-per-core"),
                              option("weight-bits")));
    }
    keys.push_back(word(core.population << lifc_part_bits | part));
  }
  keys.push_back(word(lifc_input_source + 1 - lifc_inputs) << lifc_part_bits);
  return keys;
}

/// Returns each chip's routes: one for each sender that is on it or is heard on it.
std::vector<std::vector<LifcRoute>> find_routes(const Program& program, const Mapping& mapping,
                                                const std::vector<std::uint32_t>& keys) {
  const Links links = find_links(program, mapping);
  std::vector<std::vector<LifcRoute>> routes(mapping.chips());
  for (std::size_t sender = 0; sender < links.size(); ++sender) {
    if (links[sender].empty()) continue;
    const bool is_host = sender == mapping.cores.size();
    const std::size_t home = is_host ? 0 : mapping.cores[sender].chip;
    std::map<std::size_t, LifcRoute> stops;
    if (!is_host) stops[home] = {};
    for (const Link& link : links[sender]) {
      const Core& core = mapping.cores[link.core];
      stops[core.chip].slots[core.slot / 32] |= 1U << core.slot % 32;
    }
    for (auto& [chip, route] : stops) {
      route.key = keys[sender];
      route.mask = is_host ? ~word(lifc_inputs - 1) << lifc_part_bits : ~0U;
      if (chip >= home && chip < stops.rbegin()->first) route.links |= lifc_link_east;
      if (chip <= home && chip > stops.begin()->first) route.links |= lifc_link_west;
      routes[chip].push_back(route);
    }
  }
  return routes;
}

std::string tables(const Program& program, const Mapping& mapping, const std::string& id) {
  if (id.size() > lifc_id_bytes) throw std::logic_error("the program id is too long");
  const std::vector<std::uint32_t> keys = assign_keys(program, mapping);
  const auto routes = find_routes(program, mapping, keys);
  std::vector<std::vector<const Projection*>> incoming(program.populations.size());
  for (const Projection& projection : program.projections)
    incoming[projection.target].push_back(&projection);

  // The directory comes first in the file but is known last.
  std::vector<LifcChip> chips(routes.size());
  std::string bytes(sizeof(LifcNetwork) + mapping.cores.size() * sizeof(std::uint32_t) +
                        chips.size() * sizeof(LifcChip),
                    '\0');
  for (std::size_t chip = 0; chip < chips.size(); ++chip) {
    chips[chip] = {.routes_at = word(bytes.size()), .routes = word(routes[chip].size())};
    append_all(bytes, routes[chip]);
  }
  std::vector<std::uint32_t> offsets;
  std::size_t state_bytes = 0;
  bool holds_input = true;
  for (std::size_t c = 0; c < mapping.cores.size(); ++c) {
    throw_if_interrupted();
    const Core& core = mapping.cores[c];
    const lifc::c::LayerTable table = core_table(program, core, incoming[core.population]);
    holds_input = holds_input && !table.mixes_input;
    chips[core.chip].cores[core.slot] = word(c);
    offsets.push_back(word(bytes.size()));
    append(bytes, LifcCore{word(state_bytes), word(core.chip), keys[c],
                           word(program.populations[core.population].start_step), table.header});
    bytes.append(table.bytes, sizeof table.header);
    state_bytes += lifc_core_state_bytes(&table.header);
    if (bytes.size() + state_bytes > INT32_MAX) {
      throw Error(fmt::format("the tables and state of {} cores exceed the format's 2 GiB",
                              mapping.cores.size()),
                  fmt::format("use fewer {}, or a smaller network", option("weight-bits")));
    }
  }

  LifcNetwork network{.magic = lifc_tables_magic,
                      .version = lifc_tables_version,
                      .table_bytes = word(bytes.size()),
                      .state_bytes = word(state_bytes),
                      .steps = word(program.steps.value_or(0)),
                      .holds_input = word(holds_input),
                      .cores = word(offsets.size()),
                      .chips = word(chips.size())};
  std::ranges::copy(id, network.program_id);
  std::string directory;
  append(directory, network);
  append_all(directory, offsets);
  append_all(directory, chips);
  std::ranges::copy(directory, bytes.begin());
  return bytes;
}

}  // namespace

std::size_t machine_bytes(const Program& program, const Mapping& mapping) {
  LifcNetwork network{};
  std::memcpy(&network, tables(program, mapping, "").data(), sizeof network);
  return std::size_t{network.table_bytes} + network.state_bytes;
}

bool is_outdated(const std::filesystem::path& folder) {
  LifcNetwork network{};
  std::ifstream(folder / tables_path, std::ios::binary)
      .read(reinterpret_cast<char*>(&network), sizeof network);
  return network.magic == lifc_tables_magic && network.version == 1;
}

std::vector<EmittedFile> emit(const Program& program, const Mapping& mapping,
                              const std::string& id) {
  std::vector<EmittedFile> files = firmware_sources();
  for (EmittedFile& file : files) file.path = "firmware/" + file.path;
  files.push_back({tables_path, tables(program, mapping, id)});
  std::ranges::move(
      sdk::emit(program, mapping.tick_seconds.value_or(sdk::default_tick_seconds), id),
      std::back_inserter(files));
  return files;
}

}  // namespace lifc::spinnaker2
