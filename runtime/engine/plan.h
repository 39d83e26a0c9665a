#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/engine/kernels.h"
#include "runtime/engine/routes.h"
#include "runtime/engine/tally.h"
#include "runtime/program/program.h"

namespace lifc::engine {

/// An input or a population, as the projections see it.
struct Source {
  std::size_t size = 0;
  Window range;
  Order order;
  Forms forms = 0;
  std::size_t longest_lag_steps = 0;
};

/// A projection that arrives within the program's steps.
struct Feed {
  enum class Role {
    inflow,    ///< from elsewhere, so its terms are known for a whole block of steps
    loop,      ///< from its own target
    feedback,  ///< a loop that is part of the burst kernel
  };

  /// A population's index, or `from_input(k)`.
  std::size_t source = from_input();
  std::size_t lag_steps = 0;
  Role role = Role::inflow;
  Routes routes;
  /// Whether constant input makes its term the same in every step from its lag on.
  bool steady = false;
  /// For a link from the input: where its term starts among the hoisted terms of a sample.
  std::size_t hoisted_offset = 0;
  /// Counts through all links of the plan.
  std::size_t index = 0;
};

/// Joins the drive from `first_step` on.
struct Bias {
  std::size_t first_step = 0;
  Lanes<std::int32_t> values;
};

struct Layer {
  /// In the order of `source`, and without its biases.
  Population population;
  std::vector<Bias> biases;
  std::vector<Feed> links;
  /// Whether the drive is an exact sum that might not fit 32 bits.
  bool wide_drive = false;
  /// Absent if every step needs `step_wide`.
  std::optional<LaneNeurons> lanes;
  NeuronKernel step_lanes = nullptr;
  /// Absent if the population takes its steps one by one.
  std::optional<BurstNeurons> bursts;
  BurstKernel run_burst = nullptr;
  /// The shortest lag of a loop limits a burst.
  std::size_t burst_steps = Burst::max_steps;
  bool has_feedback = false;
  /// Absent unless constant input lets the population look up its whole run.
  std::optional<TrainLookup> trains;
  std::optional<Tally> tally;
  /// Whether constant input makes every step the same as the first.
  bool steady = false;
  /// Whether every current and voltage is zero before the first step.
  bool starts_at_zero = false;
  Source source;

  std::string_view step_kernel() const {
    if (!lanes) return wide_kernel;
    return population.adaptation ? adaptive_kernel : lane_kernel;
  }
};

/// A program with its kernels chosen and its constants laid out. It runs in the model's time, in
/// which all populations count the same steps. Threads share it and never change it.
struct Plan {
  /// Uses the kernel named `forced`, if any, wherever it is exact.
  Plan(const Program& program, const Kernels& target_kernels, std::string_view forced);

  const Kernels* kernels;
  std::vector<Source> inputs;
  /// The values in a step of all of them.
  std::size_t input_size;
  /// One per population.
  std::vector<Layer> layers;
  std::size_t link_count = 0;
  /// How many steps a population takes before the next one has its turn.
  std::size_t block_steps = 1;
  /// The first step that would need a projection which the plan leaves out.
  std::size_t step_limit;
  /// The values in the hoisted terms of one sample.
  std::size_t hoisted_size = 0;
  /// False if even constant input must arrive in every step.
  bool may_hoist = true;
  /// The most that any kernel needs, and at least the padded size of each population.
  std::size_t scratch_size = 0;
};

/// The scratch space that a thread's kernels share.
class SharedScratch {
 public:
  explicit SharedScratch(const Plan& plan)
      : zeros_(plan.scratch_size), anything_(plan.scratch_size) {}

  std::int32_t* of(ScratchUse use) {
    return (use == ScratchUse::zeros ? zeros_ : anything_).data();
  }

 private:
  Lanes<std::int32_t> zeros_;
  Lanes<std::int32_t> anything_;
};

}  // namespace lifc::engine
