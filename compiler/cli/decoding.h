#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "compiler/cli/arguments.h"
#include "compiler/pipeline/readout.h"

namespace lifc::cli {

Option decode_option();
Option classes_option();
/// Those of a `RasterDecoder`.
OptionGroup decoding_options();

/// Returns what the options say to read from a run of so many steps and output neurons.
Reading reading_of(const Arguments& arguments, std::size_t steps, std::size_t neurons);
Reading reading_of(const Arguments& arguments, const Program& program);

/// Reads the option `name`: numbers with commas between them, or a file with one row or column.
std::vector<double> number_list(const Arguments& arguments, const std::string& name);

}  // namespace lifc::cli
