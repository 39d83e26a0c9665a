#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "models/construct/construct.h"

namespace lifc::construct {

struct Approximation {
  Model model;
  /// Along each axis.
  std::size_t cells = 0;
  double lipschitz = 0;
  /// The most by which the float model differs from the function on the cube; at most epsilon.
  double error_bound = 0;
};

using Function = std::function<double(std::span<const double>)>;

/// Theorem 3.2: comes within `epsilon` of a function that has the constant `lipschitz` in the
/// maximum norm, with the widths of equation 3. The outer cells reach half a cell beyond the cube,
/// so that a rounded input on a face stays inside.
Approximation approximate(const Function& function, const Cube& cube, double lipschitz,
                          double epsilon);

/// A function's values at evenly spaced points of a cube, its faces included.
struct GridValues {
  /// Points along each of the cube's axes: at least 2.
  std::vector<std::size_t> shape;
  /// In row-major order.
  std::vector<double> values;
  double low = 0;
  double high = 1;
};

/// Without `lipschitz`, approximates the multilinear interpolation of the values. With it,
/// approximates every function that has these values and that constant, and throws if the grid is
/// too coarse for that.
Approximation approximate(const GridValues& grid, std::optional<double> lipschitz, double epsilon);

}  // namespace lifc::construct
