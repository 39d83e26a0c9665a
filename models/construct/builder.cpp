#include "models/construct/builder.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"

namespace lifc::construct {
namespace {

using nir::NodeType;

nir::Tensor filled(std::size_t size, double value) { return nir::list(std::vector(size, value)); }

}  // namespace

void check_weights(double weights, std::string_view remedy) {
  if (weights <= most_weights) return;
  throw Error(
      fmt::format("the network would need {:.3g} weights; the limit is {}", weights, most_weights),
      std::string(remedy));
}

void check_count(std::string_view what, std::size_t value, std::size_t most) {
  if (value >= 1 && value <= most) return;
  throw Error(fmt::format("the number of {} cannot be {}", what, value),
              fmt::format("choose from 1 to {}", most));
}

void check_values(std::string_view what, const std::vector<double>& values) {
  for (const double value : values) {
    if (std::abs(value) <= std::numeric_limits<float>::max()) continue;
    throw Error(fmt::format("{} cannot be {}", what, value), "give values that float32 can hold");
  }
}

void check_cube(const Cube& cube) {
  check_count("dimensions", cube.dimensions, limits::neurons);
  check_values("an end or the length of the domain", {cube.low, cube.high, cube.high - cube.low});
  if (cube.low < cube.high) return;
  throw Error(fmt::format("the domain is empty: {} to {}", cube.low, cube.high),
              "give the least value first, such as 0:1");
}

nir::Tensor zero_matrix(std::size_t rows, std::size_t columns) {
  return {{rows, columns}, std::vector<double>(rows * columns)};
}

nir::Node memoryless_sum(std::string name, std::vector<double> offset) {
  const nir::Tensor ones = filled(offset.size(), 1);
  return {std::move(name),
          NodeType::li,
          {{"tau", ones}, {"r", ones}, {"v_leak", nir::list(std::move(offset))}}};
}

ModelSettings paper_settings(std::size_t steps, Decoder decoder) {
  return {.dt = 1,
          .reset = Reset::subtract,
          .comparison = Comparison::ge,
          .steps = steps,
          .decoder = decoder};
}

Builder::Builder(const nir::Shape& input_shape) {
  add({"input", NodeType::input, {{"shape", nir::list_of(input_shape)}}}, {});
}

std::string Builder::add(nir::Node node, const std::vector<std::string>& sources) {
  for (const std::string& source : sources) graph_.edges.push_back({source, node.name});
  return graph_.nodes.emplace_back(std::move(node)).name;
}

void Builder::append(nir::Node node) { add(std::move(node), {graph_.nodes.back().name}); }

std::string Builder::append_affine(nir::Tensor weight, std::vector<double> bias) {
  std::string number = std::to_string(++layers_);
  nir::Node node{"fc" + number, NodeType::affine};
  node.fields.emplace("weight", std::move(weight));
  node.fields.emplace("bias", nir::list(std::move(bias)));
  append(std::move(node));
  return number;
}

void Builder::append_integrators(nir::Tensor weight, std::vector<double> bias) {
  const nir::Tensor ones = filled(bias.size(), 1);
  const std::string number = append_affine(std::move(weight), std::move(bias));
  append({"layer" + number, NodeType::integrate_and_fire, {{"r", ones}, {"v_threshold", ones}}});
}

void Builder::append_gates(nir::Tensor weight, std::vector<double> bias, double threshold) {
  const std::size_t size = bias.size();
  const std::string number = append_affine(std::move(weight), std::move(bias));
  nir::Node node = memoryless_sum("layer" + number, std::vector<double>(size));
  node.type = NodeType::lif;
  node.fields.emplace("v_threshold", filled(size, threshold));
  append(std::move(node));
}

void Builder::append_readout(const std::vector<double>& weights) {
  append_affine({{1, weights.size()}, weights}, {0});
  append(memoryless_sum("value", {0}));
}

Model Builder::finish(const ModelSettings& settings, std::vector<std::string> sources) && {
  if (sources.empty()) sources = {graph_.nodes.back().name};
  add({"output", NodeType::output}, sources);
  return make_model(std::move(graph_), settings);
}

}  // namespace lifc::construct
