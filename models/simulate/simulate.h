#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// One population's values in one step. They are valid during the observer's call.
struct FloatStep {
  std::size_t population = 0;
  std::size_t sample = 0;
  std::size_t step = 0;
  std::span<const float> drive;
  /// The drive, for a population without a current stage.
  std::span<const float> current;
  /// The voltage before any reset.
  std::span<const float> peak_voltage;
  std::span<const float> voltage;
  std::span<const float> messages;
  /// Empty if there is none.
  std::span<const float> adaptation;
};

/// Simulates a network in float32, as the training libraries do. Samples do not affect each
/// other's rounding, so results depend on neither batches nor threads, nor on the CPU.
class FloatSimulator {
 public:
  /// Prepares a valid network, and keeps no reference to it.
  explicit FloatSimulator(const Network& network);
  FloatSimulator(FloatSimulator&&) noexcept;
  ~FloatSimulator();

  FloatTrace run(const Samples<float>& input, const Recording& recording,
                 std::size_t threads = 1) const;

  /// Starts a sample of any length. The simulator must outlive the result.
  Continuation<float> start(const Recording& recording) const;

  /// Returns a function that runs samples `begin` up to `end`, and shows every step to `see`. It
  /// keeps its memory between calls, and reads `input`, which must outlive it, anew in each.
  std::function<void(std::size_t begin, std::size_t end)> observer(
      const Samples<float>& input, std::function<void(const FloatStep&)> see) const;

 private:
  struct Plan;
  std::unique_ptr<const Plan> plan_;
};

}  // namespace lifc
