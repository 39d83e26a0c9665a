#include "models/theory/plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "models/theory/figure.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

constexpr std::string_view blue = "#2f6db3";
constexpr std::string_view red = "#d1342f";
constexpr std::string_view grey = "#b4b9c0";
/// More outlines would hide the colours.
constexpr std::size_t max_outlined_regions = 1000;

/// Irrational steps of hue and lightness keep nearby numbers apart. `strength` is from 0 to 1.
std::string colour_of(std::size_t number, double strength = 1) {
  const auto turn = [&](double step) { return std::fmod(0.55 + number * step, 1.0); };
  const double lightness = 0.58 + 0.26 * turn(0.7548776662);
  std::string colour = "#";
  for (const double phase : {0.0, 1.0 / 3, 2.0 / 3}) {
    const double value =
        lightness + 0.62 * (1 - lightness) * std::cos(6.2831853 * (turn(0.6180339887) - phase));
    colour += fmt::format("{:02x}", std::lround(255 * (1 - strength * (1 - value))));
  }
  return colour;
}

Axis padded(std::string label, double low, double high) {
  const double margin = high > low ? (high - low) / 12 : std::max(std::abs(high), 1.0) / 2;
  return {std::move(label), low - margin, high + margin};
}

/// Calls draw(begin, end) for each longest run of indices that satisfy `holds`.
template <class Holds, class Draw>
void for_each_run(std::size_t count, Holds holds, Draw draw) {
  for (std::size_t begin = 0; begin < count; ++begin) {
    std::size_t end = begin;
    while (end < count && holds(end)) ++end;
    if (end > begin) draw(begin, end);
    begin = end;
  }
}

void draw_trains(Figure& figure, const Breakpoints& table) {
  const std::size_t steps = table.trains[0].size();
  const Axis x = padded("drive", table.drives.front().get_d(), table.drives.back().get_d());
  const double top = steps + 0.5;
  figure.add_panel(counted(table.trains.size(), "spike train"), "blue: a spike; lines: breakpoints",
                   x, {"step", 0.5, top, true});
  std::vector<double> ends{x.low};
  for (const Rational& drive : table.drives) {
    ends.push_back(drive.get_d());
    figure.stroke({{ends.back(), 0.5}, {ends.back(), top}}, grey,
                  std::min(0.7, 40.0 / table.drives.size()));
  }
  ends.push_back(x.high);
  for (std::size_t step = 0; step < steps; ++step) {
    std::vector<Figure::Outline> bars;
    for_each_run(
        table.trains.size(), [&](std::size_t i) { return table.trains[i][step] == '1'; },
        [&](std::size_t begin, std::size_t end) {
          bars.push_back(rectangle(ends[begin], ends[end], step + 0.68, step + 1.32));
        });
    figure.fill(bars, blue);
  }
}

void draw_shifts(Figure& figure, const Shifts& sequence, double drive) {
  Figure::Outline points;
  double low = drive;
  double high = drive;
  for (const Rational& shift : sequence.values) {
    points.push_back({points.size() + 1.0, shift.get_d()});
    low = std::min(low, shift.get_d());
    high = std::max(high, shift.get_d());
  }
  const double end = points.size() + 0.5;
  figure.add_panel(fmt::format("Shifts at a drive of {:.6g}", drive),
                   "red: the drive; blue: a spike", {"step", 0.5, end, true},
                   padded("least drive that fires", low, high));
  figure.stroke({{0.5, drive}, {end, drive}}, red);
  figure.stroke(points, grey);
  for (std::size_t step = 0; step < points.size(); ++step)
    figure.dot(points[step], sequence.train[step] == '1' ? blue : grey);
}

void add_plane_panel(Figure& figure, const RegionPlot& plot, const std::string& title,
                     const std::string& subtitle) {
  const auto label = [&](std::size_t axis) {
    return plot.samples.empty()
               ? fmt::format("input {}", axis)
               : fmt::format("from {} towards {}", plot.samples[0], plot.samples[axis + 1]);
  };
  figure.add_panel(title, subtitle, {label(0), plot.box.x_min.get_d(), plot.box.x_max.get_d()},
                   {label(1), plot.box.y_min.get_d(), plot.box.y_max.get_d()});
  for (std::size_t i = 0; i < plot.samples.size(); ++i)
    figure.dot({i == 1 ? 1.0 : 0.0, i == 2 ? 1.0 : 0.0}, "#222", plot.samples[i]);
}

void draw_regions(Figure& figure, const Partition& partition, std::size_t layer) {
  std::map<std::uint32_t, std::vector<Figure::Outline>> regions;
  for (const Polygon& polygon : partition.polygons)
    regions[polygon.regions[layer]].push_back(polygon.corners);
  for (const auto& [number, polygons] : regions) {
    throw_if_interrupted();
    figure.fill(polygons, colour_of(number), regions.size() <= max_outlined_regions);
  }
}

void draw_classes(Figure& figure, const RegionPlot& plot) {
  const SampledClasses& classes = plot.classes;
  const std::size_t side = classes.side;
  const auto edge = [&](const Rational& low, const Rational& high, std::size_t i) {
    return std::lerp(low.get_d(), high.get_d(), static_cast<double>(i) / side);
  };
  constexpr std::int64_t differs = -1;
  const auto shown = [&](std::size_t i) {
    return classes.in_float[i] == classes.in_fixed_point[i] ? classes.in_float[i] : differs;
  };
  const Box& box = plot.box;
  std::map<std::int64_t, std::vector<Figure::Outline>> areas;
  std::size_t differing = 0;
  for (std::size_t row = 0; row < side; ++row) {
    for (std::size_t begin = 0, end = 0; begin < side; begin = end) {
      const std::int64_t value = shown(row * side + begin);
      while (end < side && shown(row * side + end) == value) ++end;
      if (value == differs) differing += end - begin;
      areas[value].push_back(
          rectangle(edge(box.x_min, box.x_max, begin), edge(box.x_min, box.x_max, end),
                    edge(box.y_min, box.y_max, row), edge(box.y_min, box.y_max, row + 1)));
    }
  }
  add_plane_panel(figure, plot, "Classes (sampled)",
                  fmt::format("red: fixed point differs, {} of {}", differing, side * side));
  for (const auto& [value, outlines] : areas)
    figure.fill(outlines, value == differs ? std::string(red) : colour_of(value, 0.5));
}

}  // namespace

std::string plot_neuron(const Breakpoints& table, const Shifts& sequence, const Rational& drive) {
  Figure figure;
  draw_trains(figure, table);
  draw_shifts(figure, sequence, drive.get_d());
  return figure.svg();
}

Box view_of(const Partition& partition) {
  std::array<Axis, 2> axes;
  for (std::size_t k = 0; k < 2; ++k) {
    std::vector<double> values{0};
    for (const Polygon& polygon : partition.polygons) {
      for (const auto& corner : polygon.corners) {
        if (std::abs(corner[k]) < 1e30) values.push_back(corner[k]);
      }
    }
    std::ranges::sort(values);
    // Nearly parallel lines cross far away, and would shrink all else to a point.
    const double low = values[values.size() / 5];
    const double high = values[values.size() - 1 - values.size() / 5];
    const double reach = high > low ? 1.5 * (high - low) : 1e30;
    axes[k] =
        padded("", std::max(values.front(), low - reach), std::min(values.back(), high + reach));
  }
  return {axes[0].low, axes[0].high, axes[1].low, axes[1].high};
}

std::string plot_regions(const Partition& partition, const RegionPlot& plot) {
  Figure figure;
  const std::size_t layers = partition.layers.size();
  for (std::size_t i = 0; i < layers; ++i) {
    add_plane_panel(figure, plot, "Layer " + partition.layers[i].name,
                    counted(partition.layers[i].count.regions, "region") + " in view");
    draw_regions(figure, partition, i);
  }
  if (partition.constant) {
    add_plane_panel(figure, plot, "Output",
                    counted(partition.constant->regions, "constant region") + " in view");
    draw_regions(figure, partition, layers);
  }
  if (plot.classes.side > 0) draw_classes(figure, plot);
  return figure.svg();
}

}  // namespace lifc::theory
