#include "compiler/api/widths.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "compiler/api/options.h"
#include "compiler/quantize/grid.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

/// Returns the layers that each name stands for. A fused layer is called "first+second".
std::map<std::string, std::set<std::string>> layers_by_name(const Network& model,
                                                            const Target& target) {
  std::vector<std::string> ignored;
  const Network network = canonical_form(model, target, limits::steps, ignored);
  std::map<std::string, std::set<std::string>> layers;
  for (const FloatProjection& projection : network.projections) {
    if (is_wiring(projection.weights)) continue;
    const std::string& name = projection.name;
    layers[name].insert(name);
    layers[network.populations[projection.target].name].insert(name);
    for (const FloatProjection& part : model.projections) {
      if (("+" + name + "+").find("+" + part.name + "+") != std::string::npos)
        layers[part.name].insert(name);
    }
  }
  return layers;
}

/// Returns pairs of a node, which may be empty, and its width.
std::vector<std::pair<std::string, std::string>> given_widths(const Request& request) {
  std::vector<std::pair<std::string, std::string>> widths;
  for (const Setting& given : request.settings) {
    if (given.name != opt::weight_bits.name) continue;
    const auto& text = std::get<std::string>(given.value);
    if (given.input) {
      widths.emplace_back(*given.input, text);
      continue;
    }
    for (const std::string& item : items_of(given, ',')) {
      const std::size_t equals = item.rfind('=');
      widths.emplace_back(equals == std::string::npos ? "" : item.substr(0, equals),
                          item.substr(equals + 1));
    }
  }
  return widths;
}

}  // namespace

int parse_width(const std::string& text, const Target& target) {
  const WeightFormat& format = target.formats.weights;
  const Request one{.settings = {{std::string(opt::weight_bits.name), text}}};
  return static_cast<int>(
      one.within({opt::weight_bits.name, "N", ""}, format.min_bits, format.max_bits).value());
}

void read_widths(const Request& request, const Network& network, const Target& target,
                 CompileOptions& options) {
  std::map<std::string, std::set<std::string>> layers;
  for (const auto& [node, text] : given_widths(request)) {
    const int bits = parse_width(text, target);
    if (!node.empty() && layers.empty()) layers = layers_by_name(network, target);
    if (node.empty() || (node == "default" && !layers.contains(node))) {
      if (std::exchange(options.weight_bits, bits))
        throw Error(opt::weight_bits() + " gives the default twice",
                    "give one default, and others as NODE=N");
      continue;
    }
    if (!layers.contains(node)) {
      std::vector<std::string> names;
      names.reserve(layers.size());
      for (const auto& [name, named] : layers) names.push_back(quote(name));
      throw Error(fmt::format("{} names {}, which has no weights in the model", opt::weight_bits(),
                              quote(node)),
                  fmt::format("choose among {}", fmt::join(names, ", ")));
    }
    for (const std::string& layer : layers[node]) {
      if (const int earlier = options.layer_bits.try_emplace(layer, bits).first->second;
          earlier != bits)
        throw Error(fmt::format("{} gives the layer {} both {} and {} bits", opt::weight_bits(),
                                quote(layer), earlier, bits),
                    "give it one width");
    }
  }
}

}  // namespace lifc::api
