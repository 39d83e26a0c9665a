#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "models/theory/exact.h"

// Exact convex sets in the plane, which may be unbounded and may lack parts of their border.

namespace lifc::theory {

/// The function a x + b y + c as coprime integers {a, b, c}, or the line on which it is zero.
using Line = std::array<Integer, 3>;

/// Returns the positive multiple of a x + b y + c that has coprime integer coefficients.
Line make_line(const Rational& a, const Rational& b, const Rational& c);

/// The point (x / w, y / w) with w > 0, or for w = 0 the direction (x, y).
struct Point {
  explicit Point(std::array<Integer, 3> coordinates);

  std::array<Integer, 3> exact;
  /// A positive multiple of `exact`, at most 1 in size, each entry cut to a double.
  std::array<double, 3> rounded{};
};

/// A vertex, and the edge that leaves it.
struct Corner {
  std::shared_ptr<const Point> point;
  std::shared_ptr<const Line> edge;
  bool has_point = true;
  /// Whether the set holds the inside of the edge.
  bool has_edge = true;
};

/// A polygon, a segment (two corners) or a point (one). It always holds its relative interior.
using Cell = std::vector<Corner>;

struct Box {
  Rational x_min;
  Rational x_max;
  Rational y_min;
  Rational y_max;
};

/// Returns disjoint cells that make up the closed box, or without one the whole plane.
std::vector<Cell> cover(const std::optional<Box>& box);

/// Returns segments such that every line through the box, or the plane, meets one of them.
std::vector<Cell> probes(const std::optional<Box>& box);

/// Returns the sign of the function at a point.
int sign_at(const Line& line, const Point& point);

/// Returns the part of `cell` where `side` (1 or -1) times the function is positive, or also zero
/// if `closed`. It has no corners if there is none. `signs` gives `sign_at` for each corner.
Cell clip(const Cell& cell, const std::shared_ptr<const Line>& line, const std::vector<int>& signs,
          int side, bool closed);

}  // namespace lifc::theory
