#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "compiler/pipeline/candidate.h"

// What a trainer may change in a lowered network, and the program that its values give.

namespace lifc {

struct Trained {
  /// By projection, its stored weights in steps of its grid.
  std::map<std::size_t, std::vector<double>> steps;
  /// By population and neuron: a factor on all that those weights bring, which is the inverse of a
  /// change of scale, and an addend to the drive.
  std::map<std::size_t, std::vector<double>> gains;
  std::map<std::size_t, std::vector<double>> biases;
  /// Whether a dense layer is stored without its zeros.
  bool is_pruned = false;
};

/// Wiring and pooling have no weights to learn.
bool is_trainable(const Lowered& start, std::size_t projection);

/// Returns how many consecutive neurons share a gain, or 0 if it must be 1.
std::size_t gain_run(const Lowered& start, std::size_t population);

/// Returns what one step of its grid is worth for each stored weight, in the model's units.
std::vector<double> step_values(const Lowered& start, const Scales& scales, std::size_t projection);

/// Requires values of the right sizes, within their grids. Every integer weight is as given.
Program trained_program(const Lowered& start, const Trained& trained, const Target& target);

}  // namespace lifc
