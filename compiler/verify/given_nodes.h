#pragma once

#include <cstddef>
#include <vector>

#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// A model in which some nodes send what they sent in a run of its program.
class GivenNodes {
 public:
  /// Takes indices of the model's taps. The program must outlive it.
  GivenNodes(const Network& model, const Program& program, const std::vector<std::size_t>& taps);

  /// It has one input. Its populations are one for each of the model's inputs, and then the
  /// model's.
  const Network& network() const { return network_; }

  /// Returns its input. `trace` has all that those nodes' taps read.
  Samples<float> input_for(const Samples<float>& input, const Trace& trace) const;

 private:
  Network network_;
  std::vector<const Tap*> given_;
};

}  // namespace lifc
