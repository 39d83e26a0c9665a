#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/engine/plan.h"

namespace lifc::engine {

/// Computes what constant input adds to the drives, once per sample instead of once per step, and
/// for a batch of samples at a time, so that they share each fetch of the weights.
class HoistedInput {
 public:
  /// `plan` must outlive this.
  explicit HoistedInput(const Plan& plan);

  std::size_t batch_size() const { return messages_.front().size(); }

  /// Takes the input of one sample of the batch.
  void receive(std::size_t slot, const std::int32_t* input);

  /// Computes the terms of the first `count` samples.
  void compute(std::size_t count);

  /// Returns the terms of one sample of the batch, for `Simulation::restart`.
  std::span<const std::int32_t> terms(std::size_t slot) const {
    return {terms_.data() + slot * plan_.hoisted_size, plan_.hoisted_size};
  }

 private:
  const Plan& plan_;
  /// By input and sample.
  std::vector<std::vector<Messages>> messages_;
  Lanes<std::int32_t> terms_;
  SharedScratch scratch_;
};

}  // namespace lifc::engine
