#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "compiler/evaluate/dataset.h"
#include "compiler/pipeline/compile.h"

namespace lifc {

/// How many labelled samples the search can put to use.
inline constexpr std::size_t bit_search_samples = 10'240;

struct BitSearch {
  /// Not yet finished.
  Compilation compilation;
  /// By the name of a layer's projections.
  std::map<std::string, int> layer_bits;
  std::size_t judged_samples = 0;
  /// The loss of accuracy or R² on the judged samples, as a fraction of 1, and its standard error.
  double drop = 0;
  double standard_error = 0;
};

/// Finds the fewest weight bits for each layer, the largest first, at which the loss plus its
/// standard error stays within `max_drop`, a fraction of 1. The data has labels or real-valued
/// targets, and is split: one part calibrates, and only the other judges. `options.weight_bits` is
/// the most that a layer may get; if even that loses too much, it throws a `CheckError`.
BitSearch search_bits(const Network& network, const Target& target, CompileOptions options,
                      const Batch& data, double max_drop);

}  // namespace lifc
