#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "models/construct/construct.h"
#include "models/nir/graph.h"

namespace lifc::construct {

/// Takes a double, so that callers can multiply sizes without overflow.
void check_weights(double weights, std::string_view remedy);
/// Throws unless `value` is from 1 to `most`.
void check_count(std::string_view what, std::size_t value, std::size_t most);
/// Throws unless every value is finite in float32.
void check_values(std::string_view what, const std::vector<double>& values);
void check_cube(const Cube& cube);

nir::Tensor zero_matrix(std::size_t rows, std::size_t columns);

/// Builds a graph with a time step of 1, whose Input node is called "input".
class Builder {
 public:
  explicit Builder(const nir::Shape& input_shape);

  /// Adds a node that sums the nodes `sources`, and returns its name.
  std::string add(nir::Node node, const std::vector<std::string>& sources);
  /// Adds a node after the last one.
  void append(nir::Node node);

  /// Appends an Affine node, and the paper's neurons without leak, whose threshold is 1.
  void append_integrators(nir::Tensor weight, std::vector<double> bias);
  /// Appends an Affine node, and neurons without memory that fire on a drive of `threshold`.
  void append_gates(nir::Tensor weight, std::vector<double> bias, double threshold);
  /// Appends a weighted sum, held by a neuron that neither fires nor remembers.
  void append_readout(const std::vector<double>& weights);

  /// Ends with an Output node that sums `sources`, or reads the last node.
  Model finish(const ModelSettings& settings, std::vector<std::string> sources = {}) &&;

 private:
  /// Returns the layer's number.
  std::string append_affine(nir::Tensor weight, std::vector<double> bias);

  nir::Graph graph_;
  std::size_t layers_ = 0;
};

/// Returns a node that adds `offset` to its input and sends the sum.
nir::Node memoryless_sum(std::string name, std::vector<double> offset);

/// The paper's neuron: it fires at its threshold too, and subtracts it.
ModelSettings paper_settings(std::size_t steps, Decoder decoder);

/// Throws unless a step function on so many cells per axis can be stored, and its cells told apart.
void check_cells(const Cube& cube, double cells);

/// As `step_function`, but the outer cells reach `margin` beyond the cube.
Model cell_network(const Cube& cube, std::size_t cells, const std::vector<double>& values,
                   double margin);

}  // namespace lifc::construct
