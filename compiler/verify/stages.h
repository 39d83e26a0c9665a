#pragma once

#include <string>
#include <vector>

#include "backends/target/target.h"
#include "models/network/network.h"
#include "runtime/schema/program_file.h"

namespace lifc {

/// A float network between the model and its program.
struct StageNetwork {
  /// What it changes in the stage before it.
  std::string cause;
  Network network;
  /// Whether it takes the program's integer levels, rather than their values in the model's units.
  bool takes_levels = false;
};

/// Returns the stages "input", "lowering", "decay", "threshold" and "weights". Each also has the
/// changes of those before it, so the last differs from the program only in its arithmetic.
std::vector<StageNetwork> stage_networks(const Network& model, const ProgramFile& file,
                                         const Target& target);

}  // namespace lifc
