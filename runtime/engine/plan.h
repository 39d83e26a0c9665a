#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/engine/kernels.h"
#include "runtime/program/program.h"

namespace lifc::engine {

/// The input or a population, as the projections see it.
struct Source {
  std::size_t size = 0;
  MessageForms forms;
  std::size_t longest_lag_steps = 0;
};

/// A projection that arrives within the program's steps.
struct Link {
  /// A population's index, or `from_input`.
  std::size_t source = from_input;
  std::size_t lag_steps = 0;
  std::string_view kernel;
  std::unique_ptr<const Synapses> synapses;
  /// For a link from the input: where its term starts among the hoisted terms of a sample.
  std::size_t hoisted_offset = 0;
};

/// Joins the drive from `first_step` on.
struct Bias {
  std::size_t first_step = 0;
  Lanes<std::int32_t> values;
};

struct Layer {
  /// Without its biases.
  Population population;
  std::vector<Bias> biases;
  std::vector<Link> links;
  /// Whether the drive is an exact sum that might not fit 32 bits.
  bool wide_drive = false;
  /// Absent if every step needs `step_wide`.
  std::optional<LaneNeurons> lanes;
  NeuronKernel step_lanes = nullptr;
  Source source;
};

/// A program with its kernels chosen and its constants laid out. It runs in the model's time, in
/// which all populations take step t together. Threads share it and never change it.
struct Plan {
  Plan(const Program& program, const Kernels& target_kernels);

  const Kernels* kernels;
  Source input;
  /// One per population.
  std::vector<Layer> layers;
  /// The values in the hoisted terms of one sample.
  std::size_t hoisted_size = 0;
  /// The most that any kernel needs, and at least the padded size of each population.
  std::size_t scratch_size = 0;
};

}  // namespace lifc::engine
