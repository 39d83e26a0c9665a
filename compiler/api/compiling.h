#pragma once

#include <optional>

#include "compiler/api/command.h"
#include "compiler/evaluate/dataset.h"
#include "compiler/pipeline/compile.h"
#include "models/nir/model.h"

// The steps of `compile`, which training and sweeping take too.

namespace lifc::api {

/// Those that choose the program's form and precision.
OptionGroup compiling_options();

/// Leaves out what needs the model. The result refers to the request.
CompileOptions compile_options(const Request& request, const Target& target);

/// Reads the operand, and completes the options from it.
Model read_model_to_compile(const Request& request, const Target& target, CompileOptions& options);

/// Cuts a stream into the windows that a continuous program is calibrated on.
Dataset open_windows(const Request& request, const Data& source, const Model& model);

/// Leaves in the model how the data was binned.
Batch read_calibration(const Request& request, Model& model, Result& result);

/// Finishes and writes the program, and describes it. `model` is null for an integer model.
void hand_over(const Request& request, Compilation compilation, const Target& target,
               const CompileOptions& options, const Model* model, Result& result);

}  // namespace lifc::api
