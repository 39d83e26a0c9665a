#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/cli/command.h"
#include "compiler/pipeline/directory.h"
#include "compiler/verify/measurements.h"
#include "runtime/base/error.h"

// The checks that `verify` prints and `report` draws.

namespace lifc::cli {

OptionGroup checking_options();

struct VerifyRequest {
  std::optional<std::string> device;
  /// --sample also asks for an explanation.
  bool explain = false;
  bool observe_ranges = false;
};

struct Verified {
  /// What `verify` prints. Its exit status is the verdict.
  Result result;
  Measurements measurements;
};

/// The device failed, and an emitted table is not what was compiled.
class UnrunnableTable : public Error {
 public:
  using Error::Error;
};

/// Reads the data options, `checking_options` other than the device, and --sample.
Verified verify_directory(const Arguments& arguments, const CompiledDirectory& compiled,
                          const Model& model, const VerifyRequest& request);

/// Lists the tables, and fails the result if there are any.
void add_changed_tables(Result& result, const std::vector<std::string>& changed);

}  // namespace lifc::cli
