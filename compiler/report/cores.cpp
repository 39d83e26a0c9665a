
#include <algorithm>
#include <map>

#include "compiler/mapping/mapping.h"
#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "compiler/targets/targets.h"

namespace lifc::report {
namespace {

constexpr std::size_t most_chips = 12;
constexpr int cell = 20;
constexpr int cell_pitch = 22;
constexpr int tile_gap = 5;

/// Shares of a core's limits.
struct Use {
  double neurons = 0;
  double memory = 0;
  double routing = 0;

  double fullest() const { return std::max({neurons, memory, routing}); }
};

Use use_of(const Core& core, const CoreLimits& limits) {
  return {ratio(core.neurons, limits.neurons), ratio(core.memory_bytes, limits.memory_bytes),
          ratio(core.routing_entries, limits.routing_entries)};
}

/// Where a chip's picture has its slots. Those at one place of the mesh form a square tile.
struct Floor {
  std::vector<Position> corners;
  Position size;
};

Floor floor_of(const CoreLimits& limits) {
  std::map<std::pair<int, int>, int> sharing;
  int side = 1;
  for (const Position& slot : limits.slots) {
    if (++sharing[{slot.x, slot.y}] > side * side) ++side;
  }
  sharing.clear();
  Floor floor;
  const int tile_pitch = side * cell_pitch + tile_gap;
  for (const Position& slot : limits.slots) {
    const int k = sharing[{slot.x, slot.y}]++;
    const Position corner{slot.x * tile_pitch + k % side * cell_pitch,
                          slot.y * tile_pitch + k / side * cell_pitch};
    floor.corners.push_back(corner);
    floor.size = {std::max(floor.size.x, corner.x + cell), std::max(floor.size.y, corner.y + cell)};
  }
  return floor;
}

Html chip_picture(std::size_t chip, const Mapping& mapping, const Nodes& nodes,
                  const CoreLimits& limits) {
  const Floor floor = floor_of(limits);
  Html slots;
  for (const Position& corner : floor.corners)
    slots.add("M{} {}h{}v{}h-{}z", corner.x, corner.y, cell, cell, cell);
  Html cores;
  std::size_t used = 0;
  double memory = 0;
  for (const Core& core : mapping.cores) {
    if (core.chip != chip) continue;
    const Use use = use_of(core, limits);
    const Position corner = floor.corners[core.slot];
    const std::size_t node = nodes.of_population[core.population];
    ++used;
    memory += use.memory;
    cores.add(R"(<g class="core {}"><title>Core {}: {}, {} of memory, {} of routing</title>)"
              R"(<path d="M{} {}h{}v{}h-{}z"/><path d="M{} {}h{}v-{}h-{}z"/>)"
              "<text x=\"{}\" y=\"{}\">{}</text></g>\n",
              node_tone(node), core.slot, amount(core.neurons, "neuron"), percent(use.memory, 0),
              percent(use.routing, 0), corner.x, corner.y, cell, cell, cell, corner.x,
              corner.y + cell, cell, std::clamp<double>(cell * use.fullest(), 1, cell), cell,
              corner.x + cell / 2, corner.y + cell / 2 + 4, node_letters(node));
  }
  return html(R"(<figure><h3>Chip {} <small>{} of {} cores, {} of its memory</small></h3>)"
              R"(<svg class="chip" role="img" aria-label="The chip's cores" viewBox="0 0 {} {}">)"
              "<path class=\"slots\" d=\"{}\"/>{}</svg></figure>\n",
              chip, used, limits.slots.size(), percent(ratio(memory, limits.slots.size()), 0),
              floor.size.x, floor.size.y, slots, cores);
}

Html use_table(const Mapping& mapping, const Nodes& nodes, const CoreLimits& limits) {
  std::vector<Use> fullest(nodes.list.size());
  std::vector<std::size_t> cores(nodes.list.size());
  for (const Core& core : mapping.cores) {
    const std::size_t node = nodes.of_population[core.population];
    const Use use = use_of(core, limits);
    Use& most = fullest[node];
    most = {std::max(most.neurons, use.neurons), std::max(most.memory, use.memory),
            std::max(most.routing, use.routing)};
    ++cores[node];
  }
  Table table("node", {{"Node", "text"},
                       {"Cores"},
                       {"Neurons", "meter"},
                       {"Memory", "meter"},
                       {"Routing", "meter"}});
  for (std::size_t n = 0; n < nodes.list.size(); ++n) {
    const auto meter = [&](double share) { return bar(share, percent(share, 0), node_tone(n)); };
    table.add_row({node_label(n, nodes.list[n].name), grouped(cores[n]), meter(fullest[n].neurons),
                   meter(fullest[n].memory), meter(fullest[n].routing)});
  }
  return html(
      "{}{}", table.finish(),
      caption(html("Each bar is the node's fullest core. The limits are {} and {} of memory "
                   "a core, and {} routing entries a table. Some of them are assumptions; "
                   "the manual's page on mapping gives their sources.",
                   amount(limits.neurons, "neuron"), amount(limits.memory_bytes, "byte"),
                   grouped(limits.routing_entries))));
}

}  // namespace

Html cores_section(const Findings& findings) {
  const Mapping& mapping = findings.file.mapping;
  const Target& target = find_target(findings.file.target);
  check_slots(mapping, target);
  const Nodes nodes = group_populations(findings.file.program);
  const std::size_t chips = mapping.chips();
  Html pictures;
  for (std::size_t chip = 0; chip < std::min(chips, most_chips); ++chip)
    pictures += chip_picture(chip, mapping, nodes, target.limits);
  Html remarks =
      "A square is a core at its place on the mesh, marked with its node. It is filled as "
      "far as its scarcest resource is used.";
  if (chips > most_chips)
    remarks.add(" <b>Only the first {} of {} are drawn.</b>", most_chips, amount(chips, "chip"));
  return html(
      "<div class=\"{}\"><div><div class=\"figures chips\">{}</div>{}</div><div>{}</div></div>\n",
      chips == 1 ? "pair network" : "stack", pictures, caption(remarks),
      use_table(mapping, nodes, target.limits));
}

}  // namespace lifc::report
