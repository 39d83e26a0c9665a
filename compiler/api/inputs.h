#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/api/command.h"
#include "compiler/directory/compiled.h"
#include "compiler/evaluate/dataset.h"
#include "runtime/program/input_quantizer.h"

// The options by which several commands read a model, data or a device.

namespace lifc::api {

OptionGroup model_options();
ModelSettings model_settings(const Request& request);
/// Throws if an option tries to change what was fixed when `program` was compiled.
void refuse_model_options(const Request& request, const Program& program);

/// `source` is the option that names the data.
OptionGroup data_options(const Option& source);
Binning binning_of(const Request& request);
std::size_t thread_count(const Request& request);

/// Throws if the program is continuous.
void require_fixed_steps(const Request& request, const Program& program);

template <class AnyModel>
std::vector<std::string> input_names(const AnyModel& model) {
  std::vector<std::string> names(model.inputs.size());
  for (std::size_t k = 0; k < names.size(); ++k) names[k] = model.inputs[k].name;
  return names;
}

/// Opens the data of every input, and the labels or targets if given. It reports as `stage`.
Dataset open_data(const Request& request, const Data& source, const Model& model,
                  const char* stage);
Dataset open_data(const Request& request, const ProgramFile& file, const char* stage);
/// Opens the calibration data of an integer model.
Dataset open_calibration(const Request& request, const ProgramFile& file);

/// Returns a warning if samples of `data` look like unscaled pixels. It is for a model that states
/// no input range to hold them against.
std::vector<std::string> raw_pixel_warnings(const Request& request, const Dataset& data,
                                            const Samples<float>& samples);

/// Throws if the data that the quantizer has seen does not suit the program, unless loss is
/// allowed.
void require_fitting_input(const Request& request, const InputQuantizer& quantizer,
                           const ProgramFile& file);

/// Returns the loss that is allowed, as a fraction of 1.
std::optional<double> max_drop(const Request& request);

DeviceRequest device_request(const Request& request);

}  // namespace lifc::api
