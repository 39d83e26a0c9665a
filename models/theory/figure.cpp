#include "models/theory/figure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

constexpr double side = 260;
constexpr double left = 62;
constexpr double top = 46;
constexpr double panel_width = left + side + 20;
constexpr double panel_height = top + side + 46;
constexpr std::size_t longest_text = 48;

std::string escaped(std::string_view text) {
  std::string result;
  const std::string shown = shortened(printable(text), longest_text);
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const char c = shown[i];
    const std::string_view next = std::string_view(shown).substr(i, 3);
    if (next == "\xEF\xBF\xBE" || next == "\xEF\xBF\xBF") {  // XML forbids U+FFFE and U+FFFF.
      result += '?';
      i += 2;
    } else if (c == '<' || c == '>' || c == '&') {
      result += fmt::format("&#{};", int{c});
    } else {
      result += c;
    }
  }
  return result;
}

std::string text_at(double x, double y, std::string_view text, std::string_view style = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style, escaped(text));
}

/// Returns round values along the axis, with their labels.
std::vector<std::pair<double, std::string>> ticks(const Axis& axis) {
  const double least = std::max((axis.high - axis.low) / 6, axis.whole ? 1.0 : 0.0);
  const double decade = std::pow(10, std::floor(std::log10(least)));
  double gap = decade;
  for (const double factor : {2.0, 5.0, 10.0}) {
    if (gap < least) gap = decade * factor;
  }
  std::vector<std::pair<double, std::string>> result;
  for (int i = 0; i <= 6; ++i) {
    const double value = (std::ceil(axis.low / gap - 1e-6) + i) * gap;
    if (value <= axis.high + gap * 1e-6) result.emplace_back(value, fmt::format("{:.7g}", value));
  }
  return result;
}

}  // namespace

void Figure::add_panel(std::string_view title, std::string_view subtitle, Axis x, Axis y) {
  for (const Axis* axis : {&x, &y}) {
    const double span = axis->high - axis->low;
    if (std::isnormal(span) && span > 1e-12 * std::abs(axis->high)) continue;
    throw Error(fmt::format("cannot draw an axis from {} to {}", axis->low, axis->high),
                fmt::format("leave out {}, or use a range of ordinary size", option("plot")));
  }
  Panel& panel = panels_.emplace_back(Panel{std::move(x), std::move(y)});
  std::string& out = panel.lettering;
  out += text_at(side / 2, -26, title, R"(font-size="13" font-weight="bold")");
  out += text_at(side / 2, -10, subtitle);
  out += text_at(side / 2, side + 35, panel.x.label);
  out += text_at(-side / 2, -46, panel.y.label, R"svg(transform="rotate(-90)")svg");
  std::string frame = fmt::format("M0 0H{0}V{0}H0Z", side);
  for (const auto& [value, label] : ticks(panel.x)) {
    const double at = to_pixels({value, panel.y.low})[0];
    frame += fmt::format("M{:.1f} {}v4", at, side);
    out += text_at(at, side + 17, label);
  }
  for (const auto& [value, label] : ticks(panel.y)) {
    const double at = to_pixels({panel.x.low, value})[1];
    frame += fmt::format("M0 {:.1f}h-4", at);
    out += text_at(-7, at + 4, label, R"(text-anchor="end")");
  }
  out += fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"#444\"/>\n", frame);
}

Figure::Position Figure::to_pixels(const Position& position) const {
  const auto along = [](const Axis& axis, double value) {
    return side * std::clamp((value - axis.low) / (axis.high - axis.low), -100.0, 100.0);
  };
  return {along(panels_.back().x, position[0]), side - along(panels_.back().y, position[1])};
}

std::string Figure::path(const Outline& points) const {
  std::string data;
  for (const Position& point : points) {
    const auto [x, y] = to_pixels(point);
    data += fmt::format("{}{} {}", data.empty() ? 'M' : ' ', std::round(x * 100) / 100,
                        std::round(y * 100) / 100);
  }
  return data;
}

void Figure::fill(const std::vector<Outline>& polygons, std::string_view colour, bool outlined) {
  if (polygons.empty()) return;
  std::string data;
  for (const Outline& polygon : polygons) data += path(polygon) + "Z";
  // Painted first, the stroke stays visible only around the whole shape.
  const char* outline = outlined ? R"( stroke="#333" stroke-width=".7" paint-order="stroke")" : "";
  panels_.back().drawing += fmt::format("<path fill=\"{}\"{} d=\"{}\"/>\n", colour, outline, data);
}

void Figure::stroke(const Outline& points, std::string_view colour, double width) {
  panels_.back().drawing +=
      fmt::format("<path fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" d=\"{}\"/>\n", colour,
                  width, path(points));
}

void Figure::dot(const Position& position, std::string_view colour, std::string_view label) {
  const auto [x, y] = to_pixels(position);
  if (std::min(x, y) < -0.5 || std::max(x, y) > side + 0.5) return;
  std::string& out = panels_.back().lettering;
  out += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.5\" fill=\"{}\"/>\n", x, y, colour);
  if (label.empty()) return;
  const bool on_right = x > side / 2;
  out += text_at(x + (on_right ? -6 : 6), y + (y < 20 ? 14 : -6), label,
                 on_right ? R"(text-anchor="end")" : R"(text-anchor="start")");
}

std::string Figure::svg() const {
  const std::size_t columns =
      panels_.size() == 4 ? 2 : std::clamp<std::size_t>(panels_.size(), 1, 3);
  const std::size_t rows = (panels_.size() + columns - 1) / columns;
  std::string out = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
      "viewBox=\"0 0 {0} {1}\" font-family=\"sans-serif\" font-size=\"11\" text-anchor=\"middle\" "
      "stroke-linejoin=\"round\" fill=\"#222\">\n<rect width=\"{0}\" height=\"{1}\" "
      "fill=\"white\"/>\n"
      "<clipPath id=\"panel\"><rect width=\"{2}\" height=\"{2}\"/></clipPath>\n",
      columns * panel_width, rows * panel_height, side);
  for (std::size_t i = 0; i < panels_.size(); ++i) {
    const std::size_t row = i / columns;
    out += fmt::format(
        "<g transform=\"translate({} {})\">\n<g clip-path=\"url(#panel)\">\n{}</g>\n{}</g>\n",
        i % columns * panel_width + left, row * panel_height + top, panels_[i].drawing,
        panels_[i].lettering);
  }
  return out + "</svg>\n";
}

Figure::Outline rectangle(double x_low, double x_high, double y_low, double y_high) {
  return {{x_low, y_low}, {x_high, y_low}, {x_high, y_high}, {x_low, y_high}};
}

}  // namespace lifc::theory
