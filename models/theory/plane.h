#pragma once

#include <vector>

namespace lifc::theory {

/// The inputs origin + x (x_end - origin) + y (y_end - origin). The default suits two inputs, and
/// makes x and y the inputs themselves. Each sample holds one input, which is repeated, or one for
/// every step.
struct Plane {
  std::vector<float> origin{0, 0};
  std::vector<float> x_end{1, 0};
  std::vector<float> y_end{0, 1};
};

}  // namespace lifc::theory
