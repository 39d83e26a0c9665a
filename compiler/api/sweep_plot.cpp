#include "compiler/api/sweep_plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/theory/figure.h"

namespace lifc::api {

std::string plot(const std::vector<Width>& widths) {
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
  const bool is_accuracy = widths[0].points[0].score.accuracy().has_value();
  const auto height = [&](const SweepPoint& point) {
    return point.score.value().value_or(0) * (is_accuracy ? 100 : 1);
  };
  RealRange heights{height(widths[0].points.back()), height(widths[0].points.back())};
  double most_bytes = 0;
  double most_joules = 1e-12;
  for (const Width& width : widths) {
    heights = {std::min(heights.low, height(width.points.back())),
               std::max(heights.high, height(width.points.back()))};
    most_bytes = std::max(most_bytes, static_cast<double>(width.memory_bytes));
    most_joules = std::max(most_joules, width.points.back().cost.joules);
  }
  const double margin = std::max((heights.high - heights.low) / 4, is_accuracy ? 2 : 0.02);
  const theory::Axis score{is_accuracy ? "accuracy, %" : "R²", heights.low - 2 * margin,
                           heights.high + margin};
  theory::Figure figure;
  for (const bool by_energy : {false, true}) {
    figure.add_panel(by_energy ? "Against energy" : "Against memory",
                     by_energy ? "each line adds one step at a time" : "with all steps",
                     by_energy ? theory::Axis{"estimated µJ per sample", 0, 1.25e6 * most_joules}
                               : theory::Axis{"KiB on all cores", 0, 1.25 * most_bytes / 1024},
                     score);
    for (std::size_t k = 0; k < widths.size(); ++k) {
      const Width& width = widths[k];
      const char* colour = colours.at(k % colours.size());
      theory::Figure::Outline line;
      for (const SweepPoint& point : width.points)
        line.push_back(
            {by_energy ? 1e6 * point.cost.joules : static_cast<double>(width.memory_bytes) / 1024,
             height(point)});
      if (by_energy) figure.stroke(line, colour, 1.5);
      figure.dot(line.back(), colour,
                 width.bits ? fmt::format("{} bits", *width.bits) : "compiled");
    }
  }
  return figure.svg();
}

}  // namespace lifc::api
