#include "runtime/data/sensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::data {
namespace {

std::optional<Sensor> flat_sensor(std::size_t size, const Addresses& seen) {
  const std::size_t least = seen.has_on && seen.has_off ? 2 : 1;
  const double pixels = (seen.largest_x + 1) * (seen.largest_y + 1);
  // Addresses that fill the input leave no other shape.
  for (std::size_t polarities = least; polarities <= 2 && seen.largest_y > 0; ++polarities) {
    const auto height = static_cast<std::size_t>(std::min<double>(seen.largest_y + 1, size));
    if (pixels * static_cast<double>(polarities) == static_cast<double>(size))
      return Sensor{polarities, height, size / polarities / height};
  }
  // Only one of a number and its half can be a square.
  for (std::size_t polarities = least; polarities <= 2 && seen.has_y; ++polarities) {
    const auto side = static_cast<std::size_t>(std::lround(std::sqrt(size / polarities)));
    if (side * side * polarities == size && std::max(seen.largest_x, seen.largest_y) < side)
      return Sensor{polarities, side, side};
  }
  if (seen.largest_y > 0 || size % least != 0) return std::nullopt;
  return Sensor{least, 1, size / least};
}

std::optional<Sensor> find_sensor(Shape axes, const Addresses& seen) {
  while (axes.size() > 1 && axes.front() == 1) axes.erase(axes.begin());
  if (!seen.has_y) std::erase(axes, 1);
  if (axes.size() <= 1) return flat_sensor(axes.empty() ? 1 : axes[0], seen);
  if (axes.size() == 2 && seen.has_y) return Sensor{1, axes[0], axes[1]};
  if (axes.size() == 2 && axes[0] == 2) return Sensor{2, 1, axes[1]};
  if (axes.size() == 3 && axes[0] == 2 && seen.has_y) return Sensor{2, axes[1], axes[2]};
  // Without y, x numbers the input's values.
  if (seen.has_y || (seen.has_on && seen.has_off)) return std::nullopt;
  return Sensor{1, 1, std::accumulate(axes.begin(), axes.end(), std::size_t{1}, std::multiplies())};
}

}  // namespace

void Addresses::add(const Events& events) {
  for (const double x : events.x) largest_x = std::max(largest_x, x);
  for (const double y : events.y) largest_y = std::max(largest_y, y);
  for (const double p : events.p) (p > 0 ? has_on : has_off) = true;
  has_y = has_y || !events.y.empty();
}

Sensor sensor_for(const Shape& input, const Addresses& seen, const std::string& name) {
  if (const auto sensor = find_sensor(input, seen)) return *sensor;
  throw Error(
      fmt::format("{} has events up to x = {} and y = {}, of {}, which do not fit the network's "
                  "input {}",
                  name, seen.largest_x, seen.largest_y,
                  seen.has_on && seen.has_off ? "two polarities" : "one polarity",
                  shape_text(input)),
      "give the model's Input the shape [polarities, height, width], and crop or downsample the "
      "events as in training");
}

}  // namespace lifc::data
