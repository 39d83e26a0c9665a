#pragma once

#include <cstddef>
#include <string>

#include "runtime/data/events.h"

namespace lifc::data {

/// The addresses that some recordings use.
struct Addresses {
  double largest_x = 0;
  double largest_y = 0;
  bool has_y = false;
  bool has_on = false;
  bool has_off = false;

  void add(const Events& events);
};

/// A frame is [polarities][height][width].
struct Sensor {
  std::size_t polarities = 1;
  std::size_t height = 1;
  std::size_t width = 1;

  std::size_t size() const { return polarities * height * width; }
};

/// Returns the sensor whose frames are a network's input. A flat input is matched to the addresses
/// that were `seen`. `name` is already quoted.
Sensor sensor_for(const Shape& input, const Addresses& seen, const std::string& name);

}  // namespace lifc::data
