#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/engine/plan.h"

namespace lifc::engine {

/// The state of one sample, stepped through the model's time. Only the constructor allocates.
class Simulation {
 public:
  /// `plan` must outlive this. With `hoisted`, the input reaches it through `restart`, not `step`.
  Simulation(const Plan& plan, bool hoisted);

  /// Returns to the initial state. `hoisted_terms` must stay valid until the next restart.
  void restart(std::span<const std::int32_t> hoisted_terms = {});

  /// Takes the next step of every population. It reads `input` unless that is hoisted.
  void step(std::span<const std::int32_t> input);

  // What the latest step left in population p, padded.
  const std::int32_t* messages(std::size_t p) const {
    return layers_[p].sent.at(step_ - 1).values.data();
  }
  const std::int32_t* currents(std::size_t p) const { return layers_[p].currents.data(); }
  const std::int32_t* voltages(std::size_t p) const { return layers_[p].voltages.data(); }

  /// Returns population p's overflows in all samples so far.
  std::uint64_t overflows(std::size_t p) const { return layers_[p].overflows; }

 private:
  /// A source's latest messages, in a ring over the steps.
  class History {
   public:
    History() = default;
    explicit History(const Source& source);

    Messages& at(std::size_t step) { return ring_[step & mask_]; }
    const Messages& at(std::size_t step) const { return ring_[step & mask_]; }

   private:
    std::size_t mask_ = 0;
    std::vector<Messages> ring_;
  };

  struct LayerState {
    Lanes<std::int32_t> currents;
    Lanes<std::int32_t> voltages;
    /// The sum of the biases and hoisted terms that have begun. A layer uses one of the two.
    Lanes<std::int32_t> steady_drive;
    Lanes<std::int64_t> wide_steady_drive;
    std::size_t next_bias = 0;
    History sent;
    std::uint64_t overflows = 0;
  };

  void step_layer(const Layer& layer, LayerState& state);
  void update_steady_drive(const Layer& layer, LayerState& state) const;
  /// Returns the messages that a link delivers now, or null if it adds nothing to the steady drive.
  const Messages* arriving(const Link& link) const;
  const std::int32_t* sum_drive(const Layer& layer, const LayerState& state);
  /// Leaves the sums in `wide_drive_`. Returns them in 32 bits, or null if one does not fit.
  const std::int32_t* sum_wide_drive(const Layer& layer, const LayerState& state);

  const Plan& plan_;
  bool hoisted_;
  std::span<const std::int32_t> hoisted_terms_;
  std::size_t step_ = 0;
  History input_;
  std::vector<LayerState> layers_;
  Lanes<std::int32_t> drive_;
  Lanes<std::int64_t> wide_drive_;
  Lanes<std::int32_t> scratch_;
};

}  // namespace lifc::engine
