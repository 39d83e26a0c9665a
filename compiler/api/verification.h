#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/api/command.h"
#include "compiler/directory/compiled.h"
#include "compiler/verify/measurements.h"
#include "runtime/base/error.h"

// The checks that `verify` prints and `report` draws.

namespace lifc::api {

OptionGroup checking_options();

struct Checks {
  std::optional<std::string> device;
  bool explain = false;
  bool observe_ranges = false;
};

struct Verified {
  /// What `verify` prints.
  Result result;
  Measurements measurements;
};

/// The device failed, and an emitted table is not what was compiled.
class UnrunnableTable : public Error {
 public:
  using Error::Error;
};

/// Reads the data options, `checking_options` other than the device, and the sample to explain.
/// Without a float model it checks exactness alone.
Verified verify_directory(const Request& request, const Compiled& compiled, const Network* model,
                          const Checks& checks);

/// Lists the tables, and fails the result if there are any.
void add_changed_tables(Result& result, const std::vector<std::string>& changed);

}  // namespace lifc::api
