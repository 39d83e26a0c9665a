#pragma once

#include <cstddef>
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
};

struct Nodes {
  /// In the program's order.
  std::vector<Node> list;
  /// Each population's index in that list.
  std::vector<std::size_t> of_population;
};

Nodes group_populations(const Program& program);

// A node has the same letters and colour in every picture. Colours repeat, and letters do not.
std::string node_letters(std::size_t node);
std::string node_tone(std::size_t node);
/// The letters in their colour, then the name.
Html node_label(std::size_t node, const std::string& text);

}  // namespace lifc::report
