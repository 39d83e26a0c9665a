#pragma once

#include <cstdint>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

struct ReferenceNeuron {
  std::int64_t current = 0;
  std::int64_t voltage = 0;
  std::int64_t adaptation = 0;
  /// Of a sigma-delta neuron: its activation when it last sent.
  std::int64_t sent = 0;
  /// Whether the last step sent a spike.
  bool spiked = false;
  /// Whether a value left its bounds in the latest step, and whether one ever left its register.
  bool overflowed = false;
  bool wrapped = false;
};

/// Returns neuron i before its first step.
ReferenceNeuron initial_neuron(const Population& population, std::size_t i);

/// Takes neuron i through one step, from its summed projections and biases. Returns its message.
std::int64_t step_neuron(const Population& population, std::size_t i, std::int64_t sum,
                         ReferenceNeuron& neuron);

/// Returns the potentials after so many steps from zero without any drive, or nothing if a neuron
/// fires in them.
std::optional<std::vector<std::int32_t>> idle_voltages(const Population& population,
                                                       std::size_t steps);

/// What a projection's shift applies to. A program means the sum; a chip might take each product.
enum class Shifting { sum, each_product };

/// Runs a valid program in the plainest way: scalar, in 64 bits, on one thread. This defines what
/// a program means; the engine and every device must equal it. Input must be within its range.
Trace run_reference(const Program& program, const Samples<std::int32_t>& input,
                    const Recording& recording, Shifting shifting = Shifting::sum);

/// Starts a sample of a continuous program, which must outlive the result.
Continuation<std::int32_t> start_reference(const Program& program, const Recording& recording);

}  // namespace lifc
