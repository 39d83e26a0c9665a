#include "compiler/cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/cli/decoding.h"
#include "runtime/base/error.h"
#include "runtime/base/parallel.h"

namespace lifc::cli {
namespace {

DataOptions data_settings(const Arguments& arguments, const std::string& source,
                          const Binning& stored) {
  DataOptions options{.path = arguments.required(source),
                      .scale = parse_scale(arguments.text("input-scale").value_or("1")),
                      .limit = arguments.count("limit"),
                      .encoding = parse_encoding(arguments.text("encode").value_or("direct")),
                      .seed = arguments.count("seed", 0).value_or(0),
                      .array = arguments.text("input-array").value_or(""),
                      .memory = arguments.array(source),
                      .binning = binning_of(arguments).over(stored)};
  // Steps that the user names hold for every recording.
  if (arguments.has("steps")) options.binning.own_lengths = false;
  return options;
}

std::optional<TargetFile> target_file(const Arguments& arguments, const std::string& option) {
  const auto array = arguments.text(option + "-array");
  if (const auto path = arguments.text(option))
    return TargetFile{
        .path = *path, .array = array.value_or(""), .memory = arguments.array(option)};
  if (!array) return std::nullopt;
  throw Error(fmt::format("--{0}-array needs --{0}", option),
              fmt::format("name the file with --{}, even if it is the input", option));
}

/// `model` is a network or a program.
template <class Model>
Dataset with_targets(Dataset data, const Arguments& arguments, const Model& model) {
  const auto labels = target_file(arguments, "labels");
  const auto truth = target_file(arguments, "truth");
  if (!labels && !truth) return data;
  for (const char* other : {"labels", "record"}) {
    if (!truth || !arguments.has(other)) continue;
    throw Error(fmt::format("--truth cannot be used with --{}", other), "leave one of them out");
  }
  const Readout readout(model.taps, model.output, model.populations.size(),
                        reading_of(arguments, data.steps(), model.taps[model.output.tap].size));
  if (labels) data.add_labels(*labels, readout.width());
  if (truth) data.add_truth(*truth, readout.shape(data.steps()));
  return data;
}

}  // namespace

std::optional<std::filesystem::path> as_compiled_directory(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return path;
  if (path.filename() != "program.lifc") return std::nullopt;
  return path.has_parent_path() ? path.parent_path() : ".";
}

OptionGroup data_options(const Option& source) {
  return {
      "Reading data",
      {source,
       {"labels", "FILE", "the samples' classes, to measure accuracy"},
       {"labels-array", "NAME", "which array or column holds the labels"},
       {"truth", "FILE", "real-valued targets of the output's shape, to measure R²"},
       {"truth-array", "NAME", "which array or columns hold those"},
       {"input-scale", "X", "multiply the data by a decimal or a fraction, such as 1/255"},
       {"input-array", "NAME", "which array to read, in a file with several"},
       {"bin", "SECONDS|fit",
        "count events in windows this wide, or divide each recording into the steps"},
       {"bin-origin", "zero|first",
        "start the windows at time 0 (the default), or at the first event"},
       {"events", "count|binary", "several events in a window add up (the default), or count once"},
       {"encode", "CODE", "for static samples: direct (the default), rate or latency"},
       {"seed", "N", "the seed of rate encoding (default 0)"},
       {"limit", "N", "read only the first N samples"},
       {"allow-loss", "", "go on with a silent or ruined program, or data that does not fit it"},
       {"threads", "N", "threads to use (default: all); results are the same"}}};
}

Binning binning_of(const Arguments& arguments) {
  return parse_binning([&](const std::string& name) { return arguments.text(name); });
}

std::size_t thread_count(const Arguments& arguments) {
  return arguments.count("threads", 1, 4096).value_or(available_threads());
}

Dataset open_data(const Arguments& arguments, const std::string& source, const Model& model) {
  DataOptions options = data_settings(arguments, source, model.settings.binning);
  options.input_shape = model.network.input_shape;
  options.dt = model.settings.dt;
  options.steps = arguments.count("steps");
  options.usual_steps = model.settings.steps;
  return with_targets(Dataset(options), arguments, model.network);
}

Dataset open_data(const Arguments& arguments, const CompiledDirectory& compiled) {
  return open_data(arguments, compiled.file());
}

Dataset open_data(const Arguments& arguments, const ProgramFile& file) {
  const Program& program = file.program;
  DataOptions options = data_settings(arguments, "input", file.binning);
  options.input_shape = program.input.shape;
  options.dt = file.dt;
  options.steps = program.steps;
  return with_targets(Dataset(options), arguments, program);
}

std::vector<std::string> raw_pixel_warnings(const Arguments& arguments, const Dataset& data,
                                            const Samples<float>& samples) {
  // Counts of events are mostly small, even where their peak is not.
  constexpr double least_peak = 32;
  constexpr double least_mean = 12;
  if (arguments.has("input-scale") || data.timed()) return {};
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
  return {
      fmt::format("{} reaches {:g}, as raw pixels do; if the model was trained on 0 to 1, add "
                  "--input-scale 1/{}",
                  data.name(), most, most > 255 ? 65535 : 255)};
}

void require_fitting_input(const Arguments& arguments, const InputQuantizer& quantizer,
                           const ProgramFile& file) {
  if (!arguments.has("allow-loss")) quantizer.require_fit(file.reduced_precision);
}

std::optional<double> max_drop(const Arguments& arguments) {
  const auto points = arguments.number("max-drop");
  if (!points) return std::nullopt;
  if (*points < 0 || *points > 100) {
    throw Error(fmt::format("--max-drop cannot be {}", *points),
                "give percentage points, from 0 to 100");
  }
  if (!arguments.has("labels") && !arguments.has("truth")) {
    throw Error("--max-drop needs --labels or --truth",
                "name the samples' classes or real-valued targets, to measure accuracy or R²");
  }
  // The margin keeps a loss of exactly that much from failing by rounding.
  return *points / 100 + 1e-12;
}

}  // namespace lifc::cli
