#include "models/theory/cell.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lifc::theory {
namespace {

using Triple = std::array<Integer, 3>;

Triple cross(const Triple& a, const Triple& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// Crossing two lines, where one could mix the edge's ends, keeps the numbers from growing.
std::shared_ptr<const Point> crossing(const Corner& from, const Corner& to, const Line& line) {
  Triple point = cross(*from.edge, line);
  int sign = sgn(point[2]);
  if (sign == 0) {  // An edge at infinity spans at most a right angle.
    const Triple& p = from.point->exact;
    const Triple& q = to.point->exact;
    sign = sgn(point[0] * (p[0] + q[0]) + point[1] * (p[1] + q[1]));
  }
  for (Integer& coordinate : point) coordinate *= sign;
  return std::make_shared<Point>(std::move(point));
}

Cell closed_cell(const std::vector<Triple>& points) {
  Cell cell;
  for (std::size_t i = 0; i < points.size(); ++i) {
    cell.push_back({std::make_shared<Point>(points[i]),
                    std::make_shared<Line>(cross(points[i], points[(i + 1) % points.size()])),
                    points[i][2] != 0});
  }
  return cell;
}

std::vector<Triple> corners_of(const Box& box) {
  return {make_line(box.x_min, box.y_min, 1), make_line(box.x_max, box.y_min, 1),
          make_line(box.x_max, box.y_max, 1), make_line(box.x_min, box.y_max, 1)};
}

std::vector<Triple> axis_directions() { return {{1, 0, 0}, {0, 1, 0}, {-1, 0, 0}, {0, -1, 0}}; }

/// Returns what the cell holds of a line that does not pass through its interior.
Cell touched_face(const Cell& cell, const std::vector<int>& signs) {
  if (std::ranges::count(signs, 0) == std::ssize(signs)) return cell;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const std::size_t next = (i + 1) % cell.size();
    if (signs[i] != 0 || signs[next] != 0) continue;
    if (!cell[i].has_edge) return {};
    return {cell[i], {cell[next].point, cell[i].edge, cell[next].has_point}};
  }
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (signs[i] == 0 && cell[i].has_point) return {cell[i]};
  }
  return {};
}

}  // namespace

Line make_line(const Rational& a, const Rational& b, const Rational& c) {
  const Integer common = lcm(lcm(a.get_den(), b.get_den()), c.get_den());
  Line line{common / a.get_den() * a.get_num(), common / b.get_den() * b.get_num(),
            common / c.get_den() * c.get_num()};
  const Integer divisor = gcd(gcd(line[0], line[1]), line[2]);
  if (divisor > 1) {
    for (Integer& coefficient : line) coefficient /= divisor;
  }
  return line;
}

Point::Point(std::array<Integer, 3> coordinates) : exact(std::move(coordinates)) {
  std::array<long, 3> exponents{};
  for (std::size_t k = 0; k < 3; ++k)
    rounded[k] = mpz_get_d_2exp(&exponents[k], exact[k].get_mpz_t());
  const long largest = std::ranges::max(exponents);
  for (std::size_t k = 0; k < 3; ++k) rounded[k] = std::scalbln(rounded[k], exponents[k] - largest);
}

std::vector<Cell> cover(const std::optional<Box>& box) {
  if (box) return {closed_cell(corners_of(*box))};
  const std::vector<Triple> directions = axis_directions();
  std::vector<Cell> quadrants;
  for (std::size_t i = 0; i < 4; ++i) {
    Cell cell = closed_cell({{0, 0, 1}, directions[i], directions[(i + 1) % 4]});
    cell[0].has_point = false;
    cell[1].has_edge = cell[2].has_edge = false;
    quadrants.push_back(std::move(cell));
  }
  quadrants.push_back(closed_cell({{0, 0, 1}}));
  return quadrants;
}

std::vector<Cell> probes(const std::optional<Box>& box) {
  const std::vector<Triple> ends = box ? corners_of(*box) : axis_directions();
  std::vector<Cell> segments;
  segments.reserve(ends.size());
  for (std::size_t i = 0; i < ends.size(); ++i)
    segments.push_back(closed_cell({box ? ends[(i + 1) % 4] : Triple{0, 0, 1}, ends[i]}));
  return segments;
}

int sign_at(const Line& line, const Point& point) {
  Integer sum;
  for (std::size_t k = 0; k < 3; ++k)
    mpz_addmul(sum.get_mpz_t(), line[k].get_mpz_t(), point.exact[k].get_mpz_t());
  return sgn(sum);
}

Cell clip(const Cell& cell, const std::shared_ptr<const Line>& line, const std::vector<int>& signs,
          int side, bool closed) {
  if (std::ranges::count(signs, side) == 0) return closed ? touched_face(cell, signs) : Cell{};
  if (cell.size() == 2 && signs[0] == -signs[1]) {
    const Corner& kept = cell[signs[0] == side ? 0 : 1];
    return {kept, {crossing(cell[0], cell[1], *line), kept.edge, closed}};
  }
  Cell part;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const std::size_t next = (i + 1) % cell.size();
    const Corner& corner = cell[i];
    const int here = signs[i] * side;
    const int there = signs[next] * side;
    if (here > 0) {
      part.push_back(corner);
    } else if (here == 0) {
      part.push_back({corner.point, there < 0 ? line : corner.edge, corner.has_point && closed,
                      there < 0 ? closed : corner.has_edge && (there > 0 || closed)});
    }
    if (here * there >= 0) continue;
    part.push_back({crossing(corner, cell[next], *line), here > 0 ? line : corner.edge,
                    corner.has_edge && closed, here > 0 ? closed : corner.has_edge});
  }
  return part;
}

}  // namespace lifc::theory
