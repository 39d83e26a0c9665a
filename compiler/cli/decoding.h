#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "compiler/cli/arguments.h"
#include "runtime/trace/raster_decoder.h"

namespace lifc::cli {

OptionGroup decoding_options();

/// Whether the options describe a `RasterDecoder`. Throws if others contradict them.
bool decodes_raster(const Arguments& arguments);

/// Returns the decoder that the options describe, checked against the output's raster.
std::optional<RasterDecoder> raster_decoder(const Arguments& arguments, std::size_t steps,
                                            std::size_t neurons);

/// Returns among how many classes the decoded output chooses.
std::size_t decoded_classes(const Arguments& arguments, std::size_t neurons);

/// Reads the option `name`: numbers with commas between them, or a file with one row or column.
std::vector<double> number_list(const Arguments& arguments, const std::string& name);

}  // namespace lifc::cli
