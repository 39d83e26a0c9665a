#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "backends/target/target.h"
#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/score.h"
#include "compiler/mapping/cost.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/schema/program_file.h"

namespace lifc {

/// What a program gives if it stops after `steps` steps.
struct SweepPoint {
  std::size_t steps = 0;
  /// The share of samples whose class is already that of the whole run. Absent for one output.
  std::optional<double> agreement;
  /// A raster is held against the targets of its steps so far.
  Score score;
  /// Its counts and energy only.
  Cost cost;
};

struct Sweep {
  /// For 1 step, and so on up to the program's own.
  std::vector<SweepPoint> points;
  std::vector<std::string> warnings;
  /// Has seen all the data.
  InputQuantizer quantizer;
};

/// Runs the data once. No step depends on a later one, so each shorter run is a prefix of that.
/// The reading may give a decoder and classes.
Sweep sweep_latency(const ProgramFile& file, const Target& target, Dataset& data,
                    const Reading& reading, std::size_t threads);

}  // namespace lifc
