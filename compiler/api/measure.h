#pragma once

#include "compiler/api/command.h"
#include "compiler/directory/compiled.h"
#include "compiler/verify/figures.h"

namespace lifc::api {

/// Measures a compiled program on the request's data, and adds the chip's estimated cost to the
/// result. `model` is null for an integer model.
Figures measure_program(const Request& request, const Compiled& compiled, const Model* model,
                        Result& result);

}  // namespace lifc::api
