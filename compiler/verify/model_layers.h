#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "models/nir/model.h"
#include "runtime/program/program.h"

namespace lifc {

/// A Linear or Conv node, with what a program makes of its weights.
struct ModelLayer {
  struct Feed {
    std::size_t source = 0;
    std::size_t delay_steps = 0;
  };

  std::string name;
  /// It reads the sum of these.
  std::vector<Feed> feeds;
  std::size_t weights = 0;
  std::size_t zero_weights = 0;
  std::size_t bits = 0;
  /// How many weights its sources meet in one step, and for each source how many that are not zero.
  std::size_t uses = 0;
  std::vector<std::uint32_t> nonzero_uses;
  /// See `LayerFigures`.
  bool has_own_zeros = true;
};

/// `program` may be null. `bits` is then that of float32.
std::vector<ModelLayer> layers_of(const Model& model, const Program* program);
std::vector<ModelLayer> layers_of(const Program& program);

/// Returns how many biases and state variables there are.
std::size_t count_other_values(const Model& model);

}  // namespace lifc
