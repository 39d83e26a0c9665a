#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/mapping/cost.h"
#include "compiler/proof/state_ranges.h"
#include "compiler/verify/explain.h"
#include "compiler/verify/prediction.h"
#include "compiler/verify/verify.h"

namespace lifc {

/// All that one pass over the data showed of a program.
struct Measurements {
  Verification verification;
  /// The most accuracy or R² that may be lost, as a fraction of 1.
  std::optional<double> allowed_drop;
  bool too_much_loss = false;
  /// Why the comparison says nothing, or the program is ruined, if so; and whether the user lets
  /// that pass.
  std::string fault;
  bool allows_fault = false;
  /// The device that `verification` checked.
  std::optional<std::string> device;
  Cost cost;
  /// Present if the target has a route through the vendor's own neurons.
  std::optional<RoutePrediction> prediction;
  /// These two are empty unless they were asked for.
  Explanation explanation;
  std::vector<StateRanges> ranges;
};

}  // namespace lifc
