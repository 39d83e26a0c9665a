#include "models/construct/approximate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/construct/builder.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc::construct {
namespace {

/// The relative error of rounding to float32.
constexpr double rounding = 0x1p-24;

double largest_magnitude(const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return std::max(-least, most);
}

std::size_t cells_for(const Cube& cube, double lipschitz, double epsilon) {
  check_cube(cube);
  if (!(epsilon > 0) || !std::isfinite(epsilon))
    throw Error(fmt::format("epsilon cannot be {}", epsilon), "give a positive error");
  if (!(lipschitz >= 0) || !std::isfinite(lipschitz)) {
    throw Error(fmt::format("the Lipschitz constant cannot be {}", lipschitz),
                "give a number of at least 0");
  }
  // Decimals whose ratio is whole, such as 1.1 and 0.1, must not round up to the next number.
  const double ratio = lipschitz * (cube.high - cube.low) / epsilon * (1 - 1e-12);
  const double cells = std::max(std::ceil(ratio), 1.0);
  check_cells(cube, cells);
  return static_cast<std::size_t>(cells);
}

/// Reads a valid grid.
class Grid {
 public:
  explicit Grid(const GridValues& grid) : grid_(grid), strides_(grid.shape.size(), 1) {
    for (std::size_t j = strides_.size() - 1; j > 0; --j)
      strides_[j - 1] = strides_[j] * grid.shape[j];
  }

  double spacing(std::size_t axis) const {
    return (grid_.high - grid_.low) / static_cast<double>(grid_.shape[axis] - 1);
  }

  /// Requires a point inside the cube.
  double interpolate(std::span<const double> x, std::size_t axis = 0, std::size_t index = 0) const {
    if (axis == x.size()) return grid_.values[index];
    const double place = (x[axis] - grid_.low) / spacing(axis);
    const std::size_t below = std::min(static_cast<std::size_t>(place), grid_.shape[axis] - 2);
    return std::lerp(interpolate(x, axis + 1, index + below * strides_[axis]),
                     interpolate(x, axis + 1, index + (below + 1) * strides_[axis]),
                     place - static_cast<double>(below));
  }

  /// Returns the value at the nearest point, and raises `distance` to how far that is.
  double nearest(std::span<const double> x, double& distance) const {
    std::size_t index = 0;
    for (std::size_t j = 0; j < x.size(); ++j) {
      const double place = (x[j] - grid_.low) / spacing(j);
      distance = std::max(distance, std::abs(place - std::rint(place)) * spacing(j));
      index += static_cast<std::size_t>(std::rint(place)) * strides_[j];
    }
    return grid_.values[index];
  }

  /// Returns the steepest slope along `axis` between a point and its neighbours.
  double slope(std::size_t index, std::size_t axis) const {
    const std::size_t k = index / strides_[axis] % grid_.shape[axis];
    const double value = grid_.values[index];
    const double before = k > 0 ? grid_.values[index - strides_[axis]] : value;
    const double after = k + 1 < grid_.shape[axis] ? grid_.values[index + strides_[axis]] : value;
    return std::max(std::abs(value - before), std::abs(after - value)) / spacing(axis);
  }

  /// The interpolation's gradient is largest at a grid point, and its 1-norm is the constant.
  double lipschitz() const {
    double largest = 0;
    for (std::size_t index = 0; index < grid_.values.size(); ++index) {
      double sum = 0;
      for (std::size_t j = 0; j < strides_.size(); ++j) sum += slope(index, j);
      largest = std::max(largest, sum);
    }
    return largest;
  }

  /// Throws if neighbours differ by more than the constant and float32 values allow.
  void check_slopes(double lipschitz) const {
    const double noise = 4 * rounding * largest_magnitude(grid_.values);
    for (std::size_t j = 0; j < strides_.size(); ++j) {
      double steepest = 0;
      for (std::size_t index = 0; index < grid_.values.size(); ++index)
        steepest = std::max(steepest, slope(index, j));
      if (steepest <= lipschitz + noise / spacing(j)) continue;
      throw Error(fmt::format("the values have the slope {:g} along axis {}, above the Lipschitz "
                              "constant {:g}",
                              steepest, j, lipschitz),
                  "give a larger constant, or none; check the domain");
    }
  }

 private:
  const GridValues& grid_;
  std::vector<std::size_t> strides_;
};

void check_grid(const GridValues& grid) {
  if (grid.shape.empty() || std::ranges::min(grid.shape) < 2 ||
      limits::product(grid.shape, limits::sample_values) != grid.values.size()) {
    throw Error(fmt::format("a grid cannot have the shape {} and {}", shape_text(grid.shape),
                            counted(grid.values.size(), "value")),
                "give a value at each of at least two points per axis");
  }
  check_values("a value of the function", grid.values);
}

}  // namespace

Approximation approximate(const Function& function, const Cube& cube, double lipschitz,
                          double epsilon) {
  const std::size_t cells = cells_for(cube, lipschitz, epsilon);
  const double side = (cube.high - cube.low) / static_cast<double>(cells);
  std::vector<double> values(static_cast<std::size_t>(std::rint(std::pow(cells, cube.dimensions))));
  std::vector<double> centre(cube.dimensions);
  for (std::size_t piece = 0; piece < values.size(); ++piece) {
    throw_if_interrupted();
    for (std::size_t j = centre.size(), rest = piece; j-- > 0; rest /= cells)
      centre[j] = cube.low + side * (static_cast<double>(rest % cells) + 0.5);
    values[piece] = function(centre);
  }
  check_values("a value of the function", values);
  const double bound = lipschitz * (side / 2 + rounding * std::max(-cube.low, cube.high)) +
                       rounding * largest_magnitude(values);
  if (bound > epsilon) {
    throw Error(
        fmt::format("in float32 the error could reach {:g}, above epsilon = {:g}", bound, epsilon),
        "choose a larger epsilon, or move the values towards 0");
  }
  return {cell_network(cube, cells, values, side / 2), cells, lipschitz, bound};
}

Approximation approximate(const GridValues& grid, std::optional<double> lipschitz, double epsilon) {
  check_grid(grid);
  const Cube cube{grid.shape.size(), grid.low, grid.high};
  check_cube(cube);
  const Grid points(grid);
  if (!lipschitz) {
    return approximate([&](auto x) { return points.interpolate(x); }, cube, points.lipschitz(),
                       epsilon);
  }
  const std::size_t cells = cells_for(cube, *lipschitz, epsilon);
  points.check_slopes(*lipschitz);
  double distance = 0;
  Approximation result =
      approximate([&](auto x) { return points.nearest(x, distance); }, cube, *lipschitz, epsilon);
  result.error_bound += *lipschitz * distance;
  if (result.error_bound > epsilon) {
    throw Error(fmt::format("between the grid's points the error could reach {:g}, above epsilon = "
                            "{:g}",
                            result.error_bound, epsilon),
                fmt::format("give {} points per axis, or no Lipschitz constant, to approximate "
                            "their interpolation",
                            2 * cells + 1));
  }
  return result;
}

}  // namespace lifc::construct
