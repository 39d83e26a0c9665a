#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/proof/propagate.h"

namespace lifc {

inline constexpr std::int64_t unknown_class = -1;

/// Returns, per value of a sample in the model's units, the levels that values within `radius` of
/// it can become. Requires finite values, and a finite radius of at least 0.
std::vector<Range> input_box(const std::vector<Input>& inputs, std::span<const float> sample,
                             double radius);

/// Proves that a program predicts one class for a whole box of constant inputs.
class Certifier {
 public:
  /// The program must be valid and outlive it. Throws if the program has a loop, or is too large.
  explicit Certifier(const Program& program);

  /// Returns the class of every input in the box, or `unknown_class` if no proof was found.
  /// Several threads may call this at once.
  std::int64_t certify(std::span<const Range> box) const;
  /// Returns how many such calls fit in memory together.
  std::size_t most_at_once() const;

 private:
  const Program& program_;
  proof::Propagator propagator_;
};

}  // namespace lifc
