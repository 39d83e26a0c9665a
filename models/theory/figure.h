#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lifc::theory {

struct Axis {
  std::string label;
  double low = 0;
  double high = 1;
  /// Whether ticks fall on whole numbers only.
  bool whole = false;
};

/// An SVG picture of square panels. Drawing goes to the latest panel, in its axes' units, and is
/// cut off at its frame. Any text is safe to pass.
class Figure {
 public:
  using Position = std::array<double, 2>;
  using Outline = std::vector<Position>;

  void add_panel(std::string_view title, std::string_view subtitle, Axis x, Axis y);

  /// Fills the polygons as one shape, so that no seams show between them.
  void fill(const std::vector<Outline>& polygons, std::string_view colour, bool outlined = false);
  void stroke(const Outline& points, std::string_view colour, double width = 1);
  void dot(const Position& position, std::string_view colour, std::string_view label = "");

  std::string svg() const;

 private:
  struct Panel {
    Axis x;
    Axis y;
    std::string drawing;
    std::string lettering;
  };

  Position to_pixels(const Position& position) const;
  std::string path(const Outline& points) const;

  std::vector<Panel> panels_;
};

Figure::Outline rectangle(double x_low, double x_high, double y_low, double y_high);

}  // namespace lifc::theory
