#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "backends/target/target.h"
#include "compiler/mapping/cost.h"
#include "compiler/pipeline/dataset.h"
#include "runtime/schema/program_file.h"

namespace lifc {

/// What a program gives if it stops after `steps` steps.
struct SweepPoint {
  std::size_t steps = 0;
  /// The share of samples whose class is already that of the whole run.
  double agreement = 0;
  /// Absent without labels.
  std::optional<double> accuracy;
  /// Its counts and energy only.
  Cost cost;
};

struct Sweep {
  /// For 1 step, and so on up to the program's own.
  std::vector<SweepPoint> points;
  std::vector<std::string> warnings;
};

/// Runs the data once. No step depends on a later one, so each shorter run is a prefix of that.
Sweep sweep_latency(const ProgramFile& file, const Target& target, Dataset& data,
                    std::optional<Decoder> decoder, std::size_t threads);

}  // namespace lifc
