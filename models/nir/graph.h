#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/program/vocabulary.h"

// A NIR graph without nesting, in the file's own terms: continuous time and NIR's field names.

namespace lifc::nir {

using Shape = std::vector<std::size_t>;
using Warnings = std::vector<std::string>;

struct Tensor {
  /// Empty for a scalar.
  Shape shape;
  /// In row-major order.
  std::vector<double> values;

  /// Returns element `i`, where a single value stands for all.
  double at(std::size_t i) const { return values[values.size() == 1 ? 0 : i]; }
  bool is_all(double value) const;

  bool operator==(const Tensor&) const = default;
};

Tensor scalar(double value);
/// Returns a tensor with one axis.
Tensor list(std::vector<double> values);
Tensor list_of(const Shape& extents);

/// NIR's, and three of lifc's own for what it reads from live modules; see `is_standard`.
enum class NodeType {
  input,
  output,
  linear,
  affine,
  scale,
  conv1d,
  conv2d,
  sum_pool2d,
  avg_pool2d,
  max_pool2d,
  sparse,
  flatten,
  delay,
  threshold,
  i,
  integrate_and_fire,
  li,
  lif,
  cuba_li,
  cuba_lif,
  adaptive,
};

struct Node {
  std::string name;
  NodeType type = NodeType::input;
  /// By NIR's names; see `fields_of`.
  std::map<std::string, Tensor, std::less<>> fields;
  /// Whether the padding is the word "same".
  bool same_padding = false;
  /// Checking the graph sets these. They have no batch axis.
  Shape input_shape;
  Shape output_shape;
  /// The node's own rule, which overrides the graph's. Only a node that `resets` has one.
  std::optional<Reset> reset;
  /// Likewise, of a node that `fires`.
  std::optional<Comparison> comparison;

  bool has(std::string_view field) const { return fields.contains(field); }
  /// Requires the field.
  const Tensor& operator[](std::string_view field) const { return fields.find(field)->second; }

  bool operator==(const Node&) const = default;
};

struct Edge {
  std::string source;
  std::string target;

  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison that the compiler writes.
  auto operator<=>(const Edge&) const = default;
};

/// Once checked, nodes are in the order in which signals flow, starting with an Input; edges are
/// sorted; and an elementwise field has one value, or one per element.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Edge> edges;

  bool operator==(const Graph&) const = default;
};

enum class Role {
  weights,      ///< a weight tensor or bias
  elementwise,  ///< a finite value per element
  unbounded,    ///< a value per element, which is infinite for a neuron without leak
  whole,        ///< whole numbers that describe geometry
};

struct Field {
  std::string_view name;
  Role role = Role::elementwise;
  bool required = true;
  /// Stands in for the field when it is absent.
  std::optional<double> fallback;
  /// Whether NIR lacks it, so that it is stored in the node's metadata.
  bool is_metadata = false;
};

std::span<const Field> fields_of(NodeType type);

/// NIR's spelling, such as "CubaLIF".
std::string_view name_of(NodeType type);
/// Throws an error that names `node` and lists the choices.
NodeType parse_node_type(std::string_view text, std::string_view node);

/// Whether NIR defines it.
bool is_standard(NodeType type);

/// A field of the node Adaptive, such as "threshold_from_adaptation_after_spike".
struct TermField {
  std::string name;
  Term<float> term;
};

const std::vector<TermField>& term_fields();

/// Whether it becomes a population with a tap.
bool is_neuron(NodeType type);
/// Whether it fires and then resets: IF, LIF and CubaLIF.
bool resets(NodeType type);

bool fires(NodeType type);
bool is_dense(NodeType type);
bool is_convolution(NodeType type);
bool is_pooling(NodeType type);

/// Returns "LIF node 'name'".
std::string label(const Node& node);

/// Requires the product to fit.
std::size_t size_of(const Shape& shape);

/// A graph's edges by node index, in ascending order.
struct Links {
  /// Throws if a name is repeated or an edge names no node.
  explicit Links(const Graph& graph);

  std::vector<std::vector<std::size_t>> sources;
  std::vector<std::vector<std::size_t>> targets;
};

inline constexpr std::size_t unreachable = static_cast<std::size_t>(-1);

/// Returns the fewest steps along `next` from any of `starts` to each node, or `unreachable`.
std::vector<std::size_t> distances(const std::vector<std::vector<std::size_t>>& next,
                                   std::vector<std::size_t> starts);

std::vector<std::size_t> nodes_of_type(const Graph& graph, NodeType type);

}  // namespace lifc::nir
