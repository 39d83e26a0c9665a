#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "compiler/cli/arguments.h"
#include "compiler/pipeline/dataset.h"
#include "compiler/pipeline/directory.h"
#include "models/nir/model.h"
#include "runtime/program/input_quantizer.h"

// The options by which several commands read a model, data or a device.

namespace lifc::cli {

OptionGroup model_options();
ModelSettings model_settings(const Arguments& arguments);
/// Throws if an option tries to change what was fixed when `program` was compiled.
void refuse_model_options(const Arguments& arguments, const Program& program);

/// Returns the compiled directory that `path` names, itself or through its program.lifc.
std::optional<std::filesystem::path> as_compiled_directory(const std::filesystem::path& path);

/// `source` is the option that names the data file.
OptionGroup data_options(const Option& source);
Binning binning_of(const Arguments& arguments);
std::size_t thread_count(const Arguments& arguments);

/// Opens the file that the option `source` names, and --labels or --truth if given.
Dataset open_data(const Arguments& arguments, const std::string& source, const Model& model);
Dataset open_data(const Arguments& arguments, const CompiledDirectory& compiled);
Dataset open_data(const Arguments& arguments, const ProgramFile& file);

/// Returns a warning if samples of `data` look like unscaled pixels. It is for a model that states
/// no input range to hold them against.
std::vector<std::string> raw_pixel_warnings(const Arguments& arguments, const Dataset& data,
                                            const Samples<float>& samples);

/// Throws if the data that the quantizer has seen does not suit the program, unless --allow-loss.
void require_fitting_input(const Arguments& arguments, const InputQuantizer& quantizer,
                           const ProgramFile& file);

/// Returns --max-drop as a fraction of 1.
std::optional<double> max_drop(const Arguments& arguments);

Option device_timeout_option();
DeviceRequest device_request(const Arguments& arguments);

}  // namespace lifc::cli
