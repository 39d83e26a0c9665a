#pragma once

#include <optional>

#include "compiler/evaluate/executor.h"
#include "compiler/verify/verify.h"
#include "runtime/reference/reference.h"

namespace lifc {

/// Compares the engine and a device with the reference.
class ExactChecker {
 public:
  ExactChecker(const Program& program, const Executor& engine, const Readout& readout,
               Device* device, Verification& result)
      : program_(program),
        engine_(engine),
        device_(device),
        result_(result),
        all_spikes_(readout.recording()),
        shown_(all_spikes_) {
    for (std::size_t p = 0; p < all_spikes_.size(); ++p) {
      all_spikes_[p].messages = true;
      shown_[p].messages |= device != nullptr && device->shows(program.populations[p]);
    }
    if (device != nullptr) result.device.emplace();
  }

  void add(const Batch& batch, const Samples<std::int32_t>& levels) {
    if (!batch.piece) {
      compare_all({batch.first, 0}, run_reference(program_, levels, all_spikes_),
                  engine_(levels, all_spikes_),
                  device_ != nullptr ? device_->run(levels, shown_) : Trace());
      return count(levels.count);
    }
    if (batch.piece->first_step == 0 || !stream_)
      stream_.emplace(levels.width), piece_steps_ = levels.steps;
    stream_->append(levels.values);
    if (batch.piece->is_last) compare_stream(batch.first, *stream_);
  }

 private:
  struct Start {
    std::size_t sample;
    std::size_t step;
  };

  static void add(ExactCheck& check, Start start, const Trace& expected, const Trace& actual) {
    const TraceComparison comparison = compare(expected, actual);
    check.mismatches += comparison.mismatches;
    for (const auto& population : expected) {
      check.values += population.messages.values.size() + population.voltages.values.size() +
                      population.currents.values.size();
    }
    if (check.first || !comparison.first) return;
    check.first = comparison.first;
    check.first->sample += start.sample;
    check.first->step += start.step;
  }

  void compare_all(Start start, Trace expected, const Trace& fast, const Trace& on_device) {
    add(result_.engine, start, expected, fast);
    result_.engine.mismatches += total_overflows(expected) != total_overflows(fast) ? 1 : 0;
    if (!result_.device) return;
    for (std::size_t p = 0; p < shown_.size(); ++p) {
      if (!shown_[p].messages) expected[p].messages = {};
    }
    add(*result_.device, start, expected, on_device);
  }

  void compare_stream(std::size_t sample, const LevelFile& stream) {
    const auto reference = start_reference(program_, all_spikes_);
    const auto fast = engine_.start(all_spikes_);
    std::size_t step = 0;
    const auto take = [&](const Trace& on_device) {
      const Samples<std::int32_t> levels = stream.read(step, piece_steps_);
      compare_all({sample, step}, reference(levels), fast(levels), on_device);
      step += levels.steps;
    };
    if (device_ != nullptr) device_->stream(stream, shown_, piece_steps_, take);
    while (device_ == nullptr && step < stream.steps()) take({});
    count(1);
  }

  void count(std::size_t samples) {
    result_.engine.samples += samples;
    if (result_.device) result_.device->samples += samples;
  }

  const Program& program_;
  const Executor& engine_;
  Device* device_;
  Verification& result_;
  Recording all_spikes_;
  Recording shown_;
  std::optional<LevelFile> stream_;
  std::size_t piece_steps_ = 0;
};

}  // namespace lifc
