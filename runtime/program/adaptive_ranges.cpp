#include "runtime/program/adaptive_ranges.h"

#include <algorithm>
#include <limits>

namespace lifc {
namespace {

using Point = std::array<double, 2>;
using Polygon = std::vector<Point>;

constexpr std::size_t most_corners = 32;

/// States beyond this count as unbounded.
constexpr double ceiling = 1e30;

/// Positive if `c` lies to the left of the line from `a` to `b`.
double turn(const Point& a, const Point& b, const Point& c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

/// Andrew's monotone chain.
Polygon convex_hull(Polygon points) {
  std::ranges::sort(points);
  Polygon corners;
  for (int half = 0; half < 2; ++half) {
    const std::size_t first = corners.size();
    for (const Point& point : points) {
      while (corners.size() >= first + 2 && turn(corners.end()[-2], corners.back(), point) <= 0)
        corners.pop_back();
      corners.push_back(point);
    }
    corners.pop_back();
    std::ranges::reverse(points);
  }
  return corners;
}

/// Drops the edges whose neighbours, extended until they meet, add the least area.
void simplify(Polygon& corners) {
  while (corners.size() > most_corners) {
    double least = std::numeric_limits<double>::infinity();
    std::size_t chosen = 0;
    Point meeting{};
    for (std::size_t k = 0, n = corners.size(); k < n; ++k) {
      const auto at = [&](std::size_t ahead) {
        return corners[k + ahead - (k + ahead < n ? 0 : n)];
      };
      const Point a = at(0), b = at(1), c = at(2), d = at(3);
      const double crossing = (b[0] - a[0]) * (d[1] - c[1]) - (b[1] - a[1]) * (d[0] - c[0]);
      const double beyond = turn(b, c, d) / crossing;
      const double area = beyond * turn(a, b, c);
      if (!(crossing > 0 && area < least)) continue;
      least = area;
      chosen = k;
      meeting = {b[0] + beyond * (b[0] - a[0]), b[1] + beyond * (b[1] - a[1])};
    }
    if (least == std::numeric_limits<double>::infinity()) return;
    corners[(chosen + 1) % corners.size()] = meeting;
    corners.erase(corners.begin() + static_cast<std::ptrdiff_t>((chosen + 2) % corners.size()));
  }
}

bool holds(const Polygon& corners, const Point& point) {
  for (std::size_t k = 0; k < corners.size(); ++k) {
    if (turn(corners[k], corners[(k + 1) % corners.size()], point) < 0) return false;
  }
  return corners.size() > 2;
}

}  // namespace

void AdaptiveRanges::start(Point initial) {
  states_ = {{0, 0}, initial};
  for (std::size_t k = 0; k < 2; ++k) ranges_[k].include(initial[k]);
}

AdaptiveRanges::Polygon AdaptiveRanges::image(const Polygon& states) const {
  Polygon points;
  for (const Step& step : steps_) {
    for (const double inflow : {inflow_.low, inflow_.high}) {
      for (const auto& [v, w] : states) {
        const auto row = [&, v = v, w = w](const auto& by) {
          return by[0] * v + by[1] * w + by[2] * inflow + by[3];
        };
        points.push_back({row(step[0]), row(step[1])});
      }
    }
  }
  // The second part covers this arithmetic's own rounding.
  const double across = slack_ + 1e-9 * ranges_[0].magnitude();
  const double along = slack_ + 1e-9 * ranges_[1].magnitude();
  Polygon widened;
  for (const auto& [v, w] : convex_hull(std::move(points))) {
    for (const double shifted : {w - along, w + along}) {
      widened.insert(widened.end(), {{v - across, shifted}, {v + across, shifted}});
      if (floor_ && v - across < *floor_) widened.push_back({*floor_, shifted});
    }
  }
  return widened;
}

void AdaptiveRanges::step(RealRange inflow) {
  constexpr double margin = 1.03;
  if (hull(inflow_, inflow) != inflow_) {
    // A current only nears its limit.
    inflow_.include(taken_ == 0 ? inflow : inflow * margin);
    settled_ = false;
  }
  if (settled_ || ranges_[0].high == ceiling) return;

  Polygon points = image(states_);
  points.insert(points.end(), states_.begin(), states_.end());
  states_ = convex_hull(std::move(points));
  simplify(states_);
  if (++taken_ % 8 == 0) {
    Polygon wider = states_;
    for (Point& corner : wider) corner = {margin * corner[0], margin * corner[1]};
    settled_ =
        std::ranges::all_of(image(wider), [&](const Point& point) { return holds(wider, point); });
    if (settled_) states_ = std::move(wider);
  }
  for (const Point& corner : states_) {
    for (std::size_t k = 0; k < 2; ++k) ranges_[k].include(corner[k]);
  }
  if (std::max(ranges_[0].magnitude(), ranges_[1].magnitude()) < ceiling) return;
  ranges_.fill({-ceiling, ceiling});
  settled_ = true;
}

}  // namespace lifc
