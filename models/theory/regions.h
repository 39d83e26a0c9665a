#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/network/network.h"
#include "models/theory/cell.h"
#include "models/theory/plane.h"

namespace lifc::theory {

inline constexpr std::size_t default_max_lines = 1000;
inline constexpr std::size_t max_region_steps = 1024;

struct RegionOptions {
  std::size_t steps = 1;
  Plane plane;
  /// Closed. Without it, the whole plane.
  std::optional<Box> box;
  /// The count is refused if more lines cross the box's border, or the plane's axes, or if it meets
  /// far more cells than so many lines can make.
  std::size_t max_lines = default_max_lines;
  bool keep_polygons = false;
};

struct RegionCount {
  /// Distinct values that are taken on some area.
  std::size_t regions = 0;
  /// Also those that are taken only on lines or points.
  std::size_t with_boundaries = 0;
};

struct LayerRegions {
  std::string name;
  /// Of the layer's spike trains.
  RegionCount count;
};

/// A convex piece of a region, rounded for drawing. Corners at infinity are left out.
struct Polygon {
  std::vector<std::array<double, 2>> corners;
  /// Its region's number in each layer, and then that of its constant region if there are any.
  std::vector<std::uint32_t> regions;
};

struct Partition {
  /// The populations that fire.
  std::vector<LayerRegions> layers;
  /// Of the decoded output. Absent if it is a potential that follows the input continuously.
  std::optional<RegionCount> constant;
  /// The distinct lines on which, within the box, some potential meets its threshold.
  std::vector<Line> lines;
  std::vector<Polygon> polygons;
};

/// Counts the regions of a valid network over a plane of inputs. The parameters are taken as the
/// floats that they are, and nothing is rounded from there on. `on_progress` hears how many cells
/// are done.
Partition count_regions(const Network& network, const RegionOptions& options,
                        const std::function<void(std::size_t)>& on_progress = {});

}  // namespace lifc::theory
