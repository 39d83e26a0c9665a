#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "compiler/report/html.h"
#include "runtime/program/program.h"

namespace lifc::report {

/// The populations that hold one of the model's nodes, or one that the compiler added.
struct Node {
  std::string name;
  std::vector<std::size_t> populations;
  std::size_t neurons = 0;
  /// Whether the model has no neurons that it stands for.
  bool helper = false;
  bool spiking = true;
};

struct Nodes {
  /// In the program's order, except that a helper comes before the nodes that it feeds.
  std::vector<Node> list;
  /// Each population's index in that list.
  std::vector<std::size_t> of_population;

  /// Returns the node that holds one of the program's taps.
  std::size_t of(const Tap& tap) const { return of_population[tap.parts.front().population]; }
};

Nodes group_populations(const Program& program);

/// Returns the taps in the order in which signals reach them.
std::vector<const Tap*> in_signal_order(const std::vector<Tap>& taps);

/// Projections of one name between the same two nodes, as splitting a population leaves them.
struct Bundle {
  /// Such as "A → B".
  std::string ends;
  std::vector<const Projection*> parts;
};

/// Bundles hold only projections of which `kind` says the same.
std::vector<Bundle> bundle_projections(const Program& program, const Nodes& nodes,
                                       const std::function<std::string(const Projection&)>& kind);

// A node has the same letters and colour in every picture. Colours repeat, and letters do not.
std::string node_letters(std::size_t node);
std::string node_tone(std::size_t node);
/// The letters in their colour, then the name.
Html node_label(std::size_t node, const std::string& text);

}  // namespace lifc::report
