#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/engine/plan.h"

namespace lifc::engine {

/// Where a population's values go, step after step and in the program's order. Null drops them.
struct Sink {
  std::int32_t* messages = nullptr;
  std::int32_t* currents = nullptr;
  std::int32_t* voltages = nullptr;
};

/// The state of one sample, stepped through the model's time. Only the constructor allocates.
class Simulation {
 public:
  /// `plan` must outlive this. With `hoisted`, the input reaches it through `restart`.
  Simulation(const Plan& plan, bool hoisted);

  /// Returns to the initial state. `hoisted_terms` must stay valid until the next restart.
  void restart(std::span<const std::int32_t> hoisted_terms = {});

  /// Unless the input is hoisted, each step needs its input before `advance` takes it.
  void receive(std::size_t step, const std::int32_t* input) {
    for (std::size_t k = 0; k < inputs_.size(); input += plan_.inputs[k++].size) {
      const Source& source = plan_.inputs[k];
      plan_.kernels->take_input({input, source.size}, source.range, source.forms,
                                inputs_[k].at(step));
    }
  }

  /// Takes the next steps of every population, at most a block, with a sink for each.
  void advance(std::size_t steps, std::span<const Sink> sinks);

  std::size_t steps_taken() const { return step_; }

  /// Returns population p's overflows since the restart.
  std::uint64_t overflows(std::size_t p) const { return layers_.at(p).overflows; }

  /// Adds the names of the kernels whose results this has used.
  void list_kernels_run(std::set<std::string_view>& names) const;

 private:
  /// A source's latest messages, in a ring over the steps.
  class History {
   public:
    History() = default;
    History(const Source& source, std::size_t block_steps);

    Messages& at(std::size_t step) { return ring_[step & mask_]; }

   private:
    std::size_t mask_ = 0;
    std::vector<Messages> ring_;
  };

  struct LayerState {
    Lanes<std::int32_t> currents;
    Lanes<std::int32_t> voltages;
    /// Whether those two should be zero, and have yet to be written.
    bool is_blank = false;
    Lanes<std::int32_t> adaptations;
    Lanes<std::int32_t> spiked;
    /// Of sigma-delta neurons, when they last sent.
    std::vector<std::int32_t> activations;
    /// Where a burst leaves the state.
    Lanes<std::int32_t> next_currents;
    Lanes<std::int32_t> next_voltages;
    /// The sum of the biases and hoisted terms that have begun: zeros, the only one, or
    /// `steady_sums`.
    const std::int32_t* steady_drive = nullptr;
    Lanes<std::int32_t> steady_sums;
    /// Takes their place in a layer with a wide drive.
    Lanes<std::int64_t> wide_steady_drive;
    std::size_t next_bias = 0;
    History sent;
    std::uint64_t overflows = 0;
    /// After void bursts, the layer skips some, so that frequent overflow wastes little.
    std::size_t bursts_to_skip = 0;
    std::size_t void_bursts = 0;
    bool ran_steady = false;
    bool ran_tally = false;
    bool ran_trains = false;
    bool ran_burst = false;
    bool ran_step = false;
  };

  /// Steps [begin, end) of the model's time.
  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  struct LinkState {
    /// For `ScratchUse::memory`.
    Lanes<std::int32_t> memory;
    bool ran_usual = false;
    bool ran_quiet = false;
  };

  void advance_layer(const Layer& layer, LayerState& state, Span block, Sink sink);
  void advance_steady(const Layer& layer, LayerState& state, Span block, Sink sink);
  bool try_tally(const Layer& layer, LayerState& state, Span block, Sink sink);
  /// Requires a step from the link's lag on.
  Messages& arriving(const Feed& link, std::size_t step);
  /// Applies what starts or recurs at `step`, and returns the next step at which something does.
  std::size_t apply_changes(const Layer& layer, LayerState& state, std::size_t step);
  /// Sets out = in + the link's term. Returns false, and leaves `out`, if no message arrives.
  bool add_term(const Feed& link, std::size_t step, const std::int32_t* in, std::int32_t* out);
  bool is_steady(const Feed& link) const { return hoisted_ && link.steady; }
  void add_terms(const Layer& layer, Feed::Role role, Span span);
  bool try_burst(const Layer& layer, LayerState& state, Span span, bool keeps_state);
  void take_step(const Layer& layer, LayerState& state, std::size_t step);
  /// Leaves the sums in `wide_drive_`. Returns them in 32 bits, or null if one does not fit.
  const std::int32_t* sum_wide_drive(const Layer& layer, const LayerState& state, std::size_t step);
  void record(const Layer& layer, LayerState& state, std::size_t step, Sink& sink) const;

  const Plan& plan_;
  bool hoisted_;
  std::span<const std::int32_t> hoisted_terms_;
  /// The first step of the current block.
  std::size_t step_ = 0;
  std::vector<History> inputs_;
  std::vector<LayerState> layers_;
  /// Per step of the block: the drive so far, which is the steady one or a row of `drive_rows_`.
  std::array<const std::int32_t*, Burst::max_steps> drives_{};
  std::size_t drive_pitch_ = 0;
  Lanes<std::int32_t> drive_rows_;
  Lanes<std::int64_t> wide_drive_;
  SharedScratch scratch_;
  Lanes<std::int32_t> zeros_;
  std::vector<LinkState> links_;
};

}  // namespace lifc::engine
