#include "runtime/engine/workspace.h"

#include <algorithm>

#include "runtime/base/interrupt.h"

namespace lifc::engine {
namespace {

/// This much input stays in the first cache between its reader and the kernels.
constexpr std::size_t cached_levels = 2048;

}  // namespace

Workspace::Workspace(const Plan& plan, std::size_t steps, bool constant_input)
    : plan_(plan),
      steps_(steps),
      constant_input_(constant_input),
      simulation_(plan, constant_input && plan.may_hoist),
      levels_(round_up(cached_levels, plan.input_size)),
      sinks_(plan.layers.size()),
      overflows_(plan.layers.size()) {
  if (constant_input && plan.may_hoist) hoisted_.emplace(plan);
}

template <class Take>
void Workspace::read_rows(std::size_t first, std::size_t count, const LevelReader& read,
                          Take take) {
  const std::size_t width = plan_.input_size;
  for (std::size_t row = 0; row < count;) {
    const std::size_t values = std::min(levels_.size(), (count - row) * width);
    const std::int32_t* levels = read((first + row) * width, {levels_.data(), values});
    for (std::size_t i = 0; i < values; i += width) take(row++, levels + i);
  }
}

void Workspace::run(std::size_t first, std::size_t count, const LevelReader& read, Trace& trace,
                    std::size_t slot) {
  std::ranges::fill(overflows_, 0);
  for (std::size_t sample = 0, hoisted_slot = 0; sample < count; ++sample, ++hoisted_slot) {
    if (hoisted_ && (sample == 0 || hoisted_slot == hoisted_->batch_size())) {
      HoistedInput& hoisted = *hoisted_;
      const std::size_t batch = std::min(hoisted.batch_size(), count - sample);
      read_rows(first + sample, batch, read,
                [&](std::size_t row, const std::int32_t* levels) { hoisted.receive(row, levels); });
      hoisted.compute(batch);
      hoisted_slot = 0;
    }
    simulation_.restart(hoisted_ ? hoisted_->terms(hoisted_slot) : std::span<const std::int32_t>());
    const std::int32_t* repeated = nullptr;
    for (std::size_t step = 0; step < steps_; step += plan_.block_steps) {
      throw_if_interrupted();
      const std::size_t block = std::min(plan_.block_steps, steps_ - step);
      if (!hoisted_ && constant_input_) {
        // The reader counts what it clips, so it sees each sample once.
        if (step == 0)
          read_rows(first + sample, 1, read,
                    [&](std::size_t, const std::int32_t* levels) { repeated = levels; });
        for (std::size_t row = 0; row < block; ++row) simulation_.receive(step + row, repeated);
      } else if (!hoisted_) {
        read_rows((first + sample) * steps_ + step, block, read,
                  [&](std::size_t row, const std::int32_t* levels) {
                    simulation_.receive(step + row, levels);
                  });
      }
      for (std::size_t p = 0; p < sinks_.size(); ++p)
        sinks_[p] = sink_of(trace[p], slot + sample, step);
      simulation_.advance(block, sinks_);
    }
    for (std::size_t p = 0; p < sinks_.size(); ++p) overflows_[p] += simulation_.overflows(p);
  }
}

}  // namespace lifc::engine
