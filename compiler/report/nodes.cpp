#include "compiler/report/nodes.h"

#include <algorithm>
#include <map>

#include "compiler/report/widgets.h"

namespace lifc::report {

Nodes group_populations(const Program& program) {
  std::vector<const Tap*> taps(program.populations.size());
  for (const Tap& tap : program.taps) {
    for (const TapPart& part : tap.parts) {
      if (taps[part.population] == nullptr) taps[part.population] = &tap;
    }
  }
  Nodes nodes;
  std::map<const Tap*, std::size_t> known;
  for (std::size_t p = 0; p < taps.size(); ++p) {
    const Population& population = program.populations[p];
    const bool helper = taps[p] == nullptr;
    std::size_t index = nodes.list.size();
    if (!helper) index = known.emplace(taps[p], index).first->second;
    if (index == nodes.list.size())
      nodes.list.push_back({.name = helper ? population.name : taps[p]->name, .helper = helper});
    nodes.list[index].populations.push_back(p);
    nodes.list[index].neurons += population.size;
    nodes.of_population.push_back(index);
  }
  return nodes;
}

std::string node_letters(std::size_t node) {
  return (node < 26 ? "" : node_letters(node / 26 - 1)) + static_cast<char>('A' + node % 26);
}

std::string node_tone(std::size_t node) { return "n" + std::to_string(node % 6); }

Html node_label(std::size_t node, const std::string& text) {
  return html(R"(<span class="label"><i class="{}">{}</i>{}</span>)", node_tone(node),
              node_letters(node), name(text));
}

}  // namespace lifc::report
