#pragma once

#include <cstdint>

#include "compiler/api/command.h"
#include "compiler/verify/prediction.h"
#include "runtime/base/samples.h"
#include "runtime/schema/program_file.h"

namespace lifc::api {

/// Adds what the vendor's own neurons are predicted to make of the samples, if the target has such
/// a route. The verdict stays as it is.
std::optional<RoutePrediction> add_prediction(Result& result, const ProgramFile& file,
                                              const Samples<std::int32_t>& levels,
                                              const std::optional<std::string>& output);

}  // namespace lifc::api
