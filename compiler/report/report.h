#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/verify/figures.h"
#include "compiler/verify/measurements.h"
#include "models/network/network.h"
#include "runtime/schema/program_file.h"

namespace lifc::report {

/// What a report shows.
struct Findings {
  const ProgramFile& file;
  /// The float model that was compiled, or null if the model was integers.
  const Network* model = nullptr;
  std::vector<std::string> model_warnings;
  std::vector<std::string> changed_tables;
  std::vector<std::string> missing_tables;
  /// Absent without data. Its explanation and ranges must be there.
  std::optional<Measurements> measured;
  std::optional<Figures> figures;
  /// Whether `verify` would fail.
  bool failed = false;
  /// The options by which the data was read.
  std::vector<std::string> data_settings;
  std::vector<std::string> warnings;
};

/// Returns the verdict as one line of plain text.
std::string headline(const Findings& findings);

/// Returns an HTML page that has no script and loads nothing. Equal findings give equal bytes.
std::string render(const Findings& findings);

}  // namespace lifc::report
