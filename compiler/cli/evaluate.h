#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "compiler/cli/command.h"
#include "compiler/pipeline/dataset.h"
#include "compiler/pipeline/runner.h"

namespace lifc::cli {

/// Throws if `output` is the operand, or the file of --input or --labels.
void refuse_to_overwrite_input(const Arguments& arguments, const std::string& output);

OptionGroup output_options();
Reading reading_of(const Arguments& arguments);

/// Takes all the data through `run` in batches, writes -o if given, and reports accuracy and time.
/// `how` completes the sentence "ran N samples ...".
Result evaluate(const Arguments& arguments, Dataset& data, const Readout& readout,
                std::size_t batch_size, const std::function<Outputs(const Batch&)>& run,
                const std::string& how);

}  // namespace lifc::cli
