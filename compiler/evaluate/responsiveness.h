#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "compiler/evaluate/executor.h"
#include "compiler/evaluate/readout.h"
#include "runtime/base/samples.h"

namespace lifc {

/// Tells whether a network's output depends on its input, over any number of batches. If it does
/// not, every comparison and every certificate holds, and says nothing.
class Responsiveness {
 public:
  /// `at_rest` is the output for one sample of zeros.
  Responsiveness(const Readout& readout, Samples<float> at_rest);

  void add(const Samples<float>& input, const Outputs& outputs);

  /// Returns what shows that it does not, such as "no spike reaches the output", or nothing.
  std::string fault() const;

 private:
  bool reads_spikes_;
  Samples<float> at_rest_;
  std::vector<float> first_input_;
  std::vector<float> first_output_;
  std::size_t samples_ = 0;
  /// Those whose input differs from the first's.
  std::size_t other_inputs_ = 0;
  bool varies_ = false;
};

/// Returns one that is ready for a program's outputs.
Responsiveness responsiveness_of(const Program& program, std::size_t steps, const Reading& reading,
                                 const Executor& executor);

/// Returns one sample of zeros.
inline Samples<float> no_input(std::size_t steps, std::size_t width) {
  return Samples<float>::zeros(1, steps, width, true);
}

}  // namespace lifc
