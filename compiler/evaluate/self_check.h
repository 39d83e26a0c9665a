#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "compiler/evaluate/loss.h"
#include "compiler/evaluate/readout.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// A program against its float network, on some samples.
struct SelfCheck {
  /// Of the output that loses most.
  Loss loss;
  /// The relative errors of the output and, on average, of the other nodes. Less is better.
  double distance = 0;
  /// See `Responsiveness::fault`.
  std::string float_fault;
  std::string fixed_fault;
  /// The first node that never fires in float, or failing that in fixed point.
  std::optional<std::string> silent_node;
  /// The first node that has much of the output's error.
  std::string damaged_node;
};

/// Runs a float network once, and then any number of programs against it.
class SelfChecker {
 public:
  /// The network must outlive it.
  SelfChecker(const Network& network, Samples<float> samples, std::size_t threads);

  /// Returns whether the float output depends on the input.
  bool responds() const { return in_float_.fault.empty(); }
  /// Returns whether the output has so few spikes that its error is mostly chance.
  bool is_thin() const;

  SelfCheck check(const Program& program) const;

  /// What a network or program does with the samples.
  struct Response {
    /// One for each of its outputs.
    std::vector<Outputs> outputs;
    /// Per tap, its values summed over each sample's steps.
    std::vector<Samples<float>> sums;
    std::string fault;
  };

 private:
  const Network& network_;
  Samples<float> samples_;
  std::size_t threads_;
  Response in_float_;
};

/// Returns the levels of samples, which are first clipped to the input's range.
Samples<std::int32_t> clipped_levels(const Program& program, Samples<float> samples);

}  // namespace lifc
