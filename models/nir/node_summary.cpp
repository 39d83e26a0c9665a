#include "models/nir/node_summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace lifc::nir {

NodeSummary summarise_node(const Node& node) {
  NodeSummary summary{node.name, std::string(name_of(node.type)), node.output_shape};
  for (const Field& field : fields_of(node.type)) {
    if (!node.has(field.name) || field.name.ends_with("shape") || field.name.ends_with("_dim") ||
        field.name == "rows" || field.name == "columns")
      continue;
    const std::vector<double>& values = node[field.name].values;
    const auto [least, most] = std::ranges::minmax(values);
    if (field.role == Role::weights || field.name == "scale") summary.parameters += values.size();
    std::string range =
        least == most ? fmt::format("{:.4g}", least) : fmt::format("{:.4g} to {:.4g}", least, most);
    if (field.role == Role::whole && least != most)
      range = fmt::format("{}x{}", values.front(), values.back());
    if (field.name == "padding" && node.same_padding) {
      range = "same";
    } else if (least == most && least == field.fallback) {
      continue;
    }
    summary.detail += fmt::format("{}{} {}", summary.detail.empty() ? "" : ", ", field.name, range);
  }
  if (node.reset) summary.detail += fmt::format(", reset {}", name_of(*node.reset));
  return summary;
}

}  // namespace lifc::nir
