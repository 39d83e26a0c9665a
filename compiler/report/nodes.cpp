#include "compiler/report/nodes.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/report/widgets.h"

namespace lifc::report {

Nodes group_populations(const Program& program) {
  std::vector<const Tap*> taps(program.populations.size());
  for (const Tap& tap : program.taps) {
    for (const TapPart& part : tap.parts) {
      if (taps[part.population] == nullptr) taps[part.population] = &tap;
    }
  }
  std::vector<std::pair<std::size_t, bool>> places(taps.size());
  for (std::size_t p = 0; p < taps.size(); ++p) places[p] = {p, taps[p] != nullptr};
  for (const Projection& projection : program.projections) {
    if (is_input(projection.source) || taps[projection.source] != nullptr) continue;
    std::size_t& place = places[projection.source].first;
    place = std::min(place, projection.target);
  }
  std::vector<std::size_t> order(taps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t p) { return places[p]; });
  Nodes nodes{.of_population = std::vector<std::size_t>(taps.size())};
  std::map<const Tap*, std::size_t> known;
  for (const std::size_t p : order) {
    const Population& population = program.populations[p];
    const bool helper = taps[p] == nullptr;
    std::size_t index = nodes.list.size();
    if (!helper) index = known.emplace(taps[p], index).first->second;
    if (index == nodes.list.size()) {
      nodes.list.push_back({.name = helper ? population.name : taps[p]->name,
                            .helper = helper,
                            .spiking = helper ? population.firing.has_value() : taps[p]->spiking});
    }
    nodes.list[index].populations.push_back(p);
    nodes.list[index].neurons += population.size;
    nodes.of_population[p] = index;
  }
  return nodes;
}

std::vector<const Tap*> in_signal_order(const std::vector<Tap>& taps) {
  std::vector<const Tap*> order;
  order.reserve(taps.size());
  for (const Tap& tap : taps) order.push_back(&tap);
  std::ranges::stable_sort(order, {}, [](const Tap* tap) { return tap->parts.front().population; });
  return order;
}

std::vector<Bundle> bundle_projections(const Program& program, const Nodes& nodes,
                                       const std::function<std::string(const Projection&)>& kind) {
  std::map<std::tuple<std::size_t, std::size_t, std::string, std::string>, Bundle> by_target;
  for (const Projection& projection : program.projections) {
    const std::size_t source =
        is_input(projection.source) ? 0 : nodes.of_population[projection.source] + 1;
    const std::size_t target = nodes.of_population[projection.target];
    Bundle& bundle = by_target[{target, source, projection.name, kind(projection)}];
    bundle.ends = (source == 0 ? "input" : node_letters(source - 1)) + " → " + node_letters(target);
    bundle.parts.push_back(&projection);
  }
  std::vector<Bundle> bundles;
  bundles.reserve(by_target.size());
  for (auto& entry : by_target) bundles.push_back(std::move(entry.second));
  return bundles;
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
