#include "compiler/api/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/api/decoding.h"
#include "runtime/base/error.h"
#include "runtime/base/parallel.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

std::optional<TargetFile> target_file(const Request& request, const Data& file, const Text& array) {
  if (const auto source = request[file])
    return TargetFile{
        .path = source->path, .array = request[array].value_or(""), .memory = source->memory};
  if (!request.has(array)) return std::nullopt;
  throw Error(fmt::format("{} needs {}", array(), file()),
              fmt::format("name the file with {}, even if it is the input", file()));
}

/// `model` is a network or a program, and `common` has what it says of time.
template <class AnyModel>
Dataset open_inputs(const Request& request, const Data& source, const AnyModel& model,
                    DataOptions common, const char* stage) {
  request.require(source);
  common.limit = request[opt::limit];
  common.binning = binning_of(request).over(common.binning);
  // Steps that the user names hold for every recording.
  if (request.has(opt::steps) && common.steps) common.binning.own_lengths = false;
  const std::vector<std::string> names = input_names(model);
  std::vector<DataOptions> inputs(names.size(), common);
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::optional<DataSource> data = request.for_input(source, names, k);
    if (!data)
      throw Error("there is no data for the input " + quote(names[k]),
                  fmt::format("give {} for each input, by its name", source()));
    DataOptions& own = inputs[k];
    own.path = data->path;
    own.memory = data->memory;
    own.input_shape = model.inputs[k].shape;
    own.scale = parse_scale(request.for_input(opt::input_scale, names, k).value_or("1"));
    own.encoding = parse_encoding(request.for_input(opt::encode, names, k).value_or("direct"));
    own.seed = request[opt::seed].value_or(0) + k;
    // One file for all inputs holds an array for each.
    const bool is_shared = names.size() > 1 && request.is_common(source, names, k);
    if (is_shared && own.memory)
      throw Error("the model has several inputs, and an array serves one",
                  fmt::format("give {} for each input, by its name", source()));
    own.array = request.for_input(opt::input_array, names, k).value_or(is_shared ? names[k] : "");
  }
  Dataset data(std::move(inputs));
  if (common.may_be_long) data.cut_if_long(neuron_count(model));
  data.on_progress = [&request, stage, total = data.count()](std::size_t done) {
    request.progress(stage, done, total);
  };
  const auto labels = target_file(request, opt::labels, opt::labels_array);
  const auto truth = target_file(request, opt::truth, opt::truth_array);
  if (!labels && !truth) return data;
  for (const Option& other : std::vector<Option>{opt::labels, opt::record}) {
    if (truth && request.has(other))
      throw Error(fmt::format("{} cannot be used with {}", opt::truth(), other()),
                  "leave one of them out");
  }
  const Readout readout(model, reading_of(request, model, data.steps()));
  if (labels) data.add_labels(*labels, readout.width());
  if (truth) data.add_truth(*truth, readout.shape(data.steps()));
  return data;
}

}  // namespace

OptionGroup data_options(const Option& source) {
  return {"Reading data",
          {source, opt::labels, opt::labels_array, opt::truth, opt::truth_array, opt::input_scale,
           opt::input_array, opt::bin, opt::bin_origin, opt::events, opt::encode, opt::seed,
           opt::limit, opt::allow_loss, opt::threads}};
}

Binning binning_of(const Request& request) {
  return parse_binning([&](const std::string& name) { return request.text({name}); });
}

std::size_t thread_count(const Request& request) {
  return request[opt::threads].value_or(available_threads());
}

Dataset open_data(const Request& request, const Data& source, const Model& model,
                  const char* stage) {
  const ModelSettings& settings = model.settings;
  const bool is_continuous = request.has(opt::continuous);
  return open_inputs(
      request, source, model.network,
      {.steps = is_continuous ? std::nullopt : request[opt::steps],
       .dt = settings.dt,
       .binning = settings.binning,
       .usual_steps = settings.steps,
       .may_be_long = is_continuous || request.command == "run" || request.command == "measure"},
      stage);
}

Dataset open_data(const Request& request, const ProgramFile& file, const char* stage) {
  return open_inputs(request, opt::input, file.program,
                     {.steps = file.program.steps ? file.program.steps : request[opt::steps],
                      .dt = file.dt,
                      .binning = file.binning,
                      .usual_steps = file.window_steps,
                      .may_be_long = !file.program.steps},
                     stage);
}

Dataset open_calibration(const Request& request, const ProgramFile& file) {
  return open_inputs(request, opt::calibrate, file.program,
                     {.steps = request[opt::steps], .binning = file.binning}, "reading");
}

void require_fixed_steps(const Request& request, const Program& program) {
  if (program.steps) return;
  throw Error(fmt::format("'lifc {}' needs a number of steps, and the program is continuous",
                          request.command),
              fmt::format("compile the model once more without {}", opt::continuous()));
}

std::vector<std::string> raw_pixel_warnings(const Request& request, const Dataset& data,
                                            const Samples<float>& samples) {
  // Counts of events are mostly small, even where their peak is not.
  constexpr double least_peak = 32;
  constexpr double least_mean = 12;
  if (request.has(opt::input_scale) || data.timed()) return {};
  const auto [least, most] = std::ranges::minmax(samples.values);
  if (least < 0 || most < least_peak || most > 65535) return {};
  const auto is_whole = [](float value) { return value == std::floor(value); };
  const bool like_image = most <= 255 && samples.width >= 64;
  const auto lit =
      static_cast<double>(std::ssize(samples.values) - std::ranges::count(samples.values, 0.0F));
  if (std::accumulate(samples.values.begin(), samples.values.end(), 0.0) < least_mean * lit ||
      !(like_image || std::ranges::all_of(samples.values, is_whole))) {
    return {};
  }
  return {fmt::format(
      "{} reaches {:g}, as raw pixels do; if the model was trained on 0 to 1, add {} 1/{}",
      data.name(), most, opt::input_scale(), most > 255 ? 65535 : 255)};
}

void require_fitting_input(const Request& request, const InputQuantizer& quantizer,
                           const ProgramFile& file) {
  if (!request.has(opt::allow_loss)) quantizer.require_fit(file.reduced_precision);
}

std::optional<double> max_drop(const Request& request) {
  const auto points = request[opt::max_drop];
  if (!points) return std::nullopt;
  if (*points < 0 || *points > 100) {
    throw Error(fmt::format("{} cannot be {}", opt::max_drop(), *points),
                "give percentage points, from 0 to 100");
  }
  if (!request.has(opt::labels) && !request.has(opt::truth)) {
    throw Error(fmt::format("{} needs {} or {}", opt::max_drop(), opt::labels(), opt::truth()),
                "name the samples' classes or real-valued targets, to measure accuracy or R²");
  }
  // The margin keeps a loss of exactly that much from failing by rounding.
  return *points / 100 + 1e-12;
}

DeviceRequest device_request(const Request& request) {
  const auto seconds = request[opt::device_timeout];
  if (!seconds) return {};
  if (*seconds < 0.001 || *seconds > 1e6)
    throw Error(fmt::format("{} cannot be {}", opt::device_timeout(), *seconds),
                "give a positive number of seconds");
  return {.timeout = std::chrono::milliseconds(static_cast<std::int64_t>(*seconds * 1000))};
}

}  // namespace lifc::api
