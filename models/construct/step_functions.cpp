#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/construct/builder.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

// The first layer compares its drive with 0, since adding the paper's threshold of 1 to a bias
// would round a face away. The second counts spikes, and its threshold lies between two counts.

namespace lifc::construct {
namespace {

constexpr double between_counts = 0.5;

/// Returns the two hidden layers, with a neuron in the second for each polyhedron.
Builder indicators(const std::vector<Polyhedron>& polyhedra) {
  check_count("polyhedra", polyhedra.size(), limits::neurons);
  std::size_t faces = 0;
  for (const Polyhedron& polyhedron : polyhedra) {
    check_count("a polyhedron's faces", polyhedron.size(), limits::neurons);
    faces += polyhedron.size();
  }
  const std::size_t inputs = polyhedra[0][0].normal.size();
  check_count("inputs", inputs, limits::neurons);
  check_weights(static_cast<double>(faces) * static_cast<double>(inputs + polyhedra.size()),
                "use fewer faces or polyhedra");
  nir::Tensor normals{{faces, inputs}};
  std::vector<double> offsets;
  nir::Tensor members = zero_matrix(polyhedra.size(), faces);
  std::vector<double> bias;
  for (const Polyhedron& polyhedron : polyhedra) {
    for (const auto& [normal, offset] : polyhedron) {
      if (normal.size() != inputs) {
        throw Error(fmt::format("face {} has {}, but the first has {}", offsets.size(),
                                counted(normal.size(), "coefficient"), inputs),
                    "give each face one coefficient per input");
      }
      for (const double coefficient : normal) normals.values.push_back(-coefficient);
      members.values[bias.size() * faces + offsets.size()] = 1;
      offsets.push_back(offset);
    }
    bias.push_back(1 - static_cast<double>(polyhedron.size()));
  }
  check_values("a face's coefficient", normals.values);
  check_values("a face's offset", offsets);
  Builder builder({inputs});
  builder.append_gates(std::move(normals), std::move(offsets), 0);
  builder.append_gates(std::move(members), std::move(bias), between_counts);
  return builder;
}

Model with_values(Builder builder, const std::vector<double>& values, std::size_t pieces) {
  if (values.size() != pieces) {
    throw Error(fmt::format("the step function has {}, but {}", counted(pieces, "piece"),
                            counted(values.size(), "value")),
                "give one value for each piece");
  }
  check_values("a value of the function", values);
  builder.append_readout(values);
  return std::move(builder).finish(paper_settings(1, Decoder::potential));
}

}  // namespace

Model indicator(const Polyhedron& polyhedron) {
  return indicators({polyhedron}).finish(paper_settings(1, Decoder::count));
}

Model step_function(const std::vector<Polyhedron>& polyhedra, const std::vector<double>& values) {
  return with_values(indicators(polyhedra), values, polyhedra.size());
}

void check_cells(const Cube& cube, double cells) {
  const auto dimensions = static_cast<double>(cube.dimensions);
  check_weights((cells + 1) * dimensions * (dimensions + std::pow(cells, dimensions)),
                "use fewer cells (a larger epsilon or a smaller domain), or fewer dimensions");
  const double side = (cube.high - cube.low) / cells;
  if (side > 0x1p-22 * std::max({-cube.low, cube.high, 0x1p-100})) return;
  throw Error(fmt::format("float32 cannot tell cells of side {:g} apart between {} and {}", side,
                          cube.low, cube.high),
              "move the domain towards 0, or use larger cells");
}

Model cell_network(const Cube& cube, std::size_t cells, const std::vector<double>& values,
                   double margin) {
  const std::size_t inputs = cube.dimensions;
  const std::size_t cuts = (cells + 1) * inputs;
  nir::Tensor axes = zero_matrix(cuts, inputs);
  std::vector<double> offsets(cuts);
  std::size_t pieces = 1;
  for (std::size_t j = 0; j < inputs; ++j) {
    pieces *= cells;
    for (std::size_t k = 0; k <= cells; ++k) {
      const std::size_t cut = j * (cells + 1) + k;
      const double place =
          std::lerp(cube.low, cube.high, static_cast<double>(k) / static_cast<double>(cells));
      // The last neuron looks the other way, which keeps the cube's upper face inside.
      const double sign = k < cells ? 1 : -1;
      axes.values[cut * inputs + j] = sign;
      offsets[cut] = -sign * place + (k == 0 || k == cells ? margin : 0);
    }
  }
  nir::Tensor slabs = zero_matrix(pieces, cuts);
  std::vector<double> bias(pieces, 1 - static_cast<double>(inputs));
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    for (std::size_t j = inputs, rest = piece; j-- > 0; rest /= cells) {
      const std::size_t k = rest % cells;
      const bool last = k + 1 == cells;
      double* pair = &slabs.values[piece * cuts + j * (cells + 1) + k];
      pair[0] = 1;
      pair[1] = last ? 1 : -1;
      bias[piece] -= last ? 1 : 0;
    }
  }
  check_values("an end of the domain", offsets);
  Builder builder({inputs});
  builder.append_gates(std::move(axes), std::move(offsets), 0);
  builder.append_gates(std::move(slabs), std::move(bias), between_counts);
  return with_values(std::move(builder), values, pieces);
}

Model step_function(const Cube& cube, std::size_t cells, const std::vector<double>& values) {
  check_cube(cube);
  check_count("cells", cells, limits::neurons);
  check_cells(cube, static_cast<double>(cells));
  return cell_network(cube, cells, values, 0);
}

}  // namespace lifc::construct
