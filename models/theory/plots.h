#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "models/theory/neuron.h"
#include "models/theory/regions.h"

namespace lifc::theory {

/// Returns an SVG picture of the trains over the drive, beside the shifts at one drive.
std::string plot_neuron(const Breakpoints& table, const Shifts& sequence, const Rational& drive);

/// Returns a box that shows a partition of the whole plane, but for any far outlying corners.
Box view_of(const Partition& partition);

/// Predictions at the centres of a square grid over the box, row by row from the least y.
struct SampledClasses {
  std::size_t side = 0;
  std::vector<std::int64_t> in_float;
  std::vector<std::int64_t> in_fixed_point;
};

struct RegionPlot {
  Box box;
  /// The names of the samples at (0, 0), (1, 0) and (0, 1). Empty if the axes are the inputs.
  std::vector<std::string> samples;
  /// Gets a panel if it has points.
  SampledClasses classes;
};

/// Returns an SVG picture with a panel for each layer, and one for the constant regions.
/// `partition` must be that of the plot's box, with its polygons.
std::string plot_regions(const Partition& partition, const RegionPlot& plot);

}  // namespace lifc::theory
