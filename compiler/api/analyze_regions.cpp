#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "compiler/evaluate/runner.h"
#include "models/theory/plots.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

constexpr std::size_t default_grid = 128;

std::optional<theory::Box> box_of(const Request& request) {
  if (!request.has(opt::box)) return std::nullopt;
  const std::vector<std::string> ends = request.required(opt::box);
  if (ends.size() != 4) {
    throw Error(
        fmt::format("{} cannot be {}", opt::box(), quote(fmt::format("{}", fmt::join(ends, ",")))),
        fmt::format("give the ends of x and then those of y, such as {}=-1,1,0,1/2", opt::box()));
  }
  const auto end = [&](std::size_t i) {
    return theory::parse_rational(fmt::format("an end of {}", opt::box()), ends[i]);
  };
  return theory::Box{end(0), end(1), end(2), end(3)};
}

std::vector<std::size_t> sample_indices(const Request& request) {
  if (!request.has(opt::samples)) return {0, 1, 2};
  std::vector<std::size_t> indices = whole_numbers(opt::samples, request.required(opt::samples));
  if (indices.size() == 3) return indices;
  throw Error(fmt::format("{} names {}", opt::samples(), counted(indices.size(), "sample")),
              "name three, such as 0,1,2");
}

theory::Plane plane_through(const Request& request, Dataset& data, Result& result) {
  const std::vector<std::size_t> indices = sample_indices(request);
  const std::size_t last = std::ranges::max(indices);
  if (last >= data.count()) {
    throw Error(fmt::format("{} has {}, so there is no sample {}", data.name(),
                            counted(data.count(), "sample"), last),
                fmt::format("name three of its samples with {}, counting from 0", opt::samples()));
  }
  std::array<std::vector<float>, 3> points;
  for (std::size_t next = 0; next <= last;) {
    const Batch batch = data.next(std::min(data.batch_size(0), last + 1 - next));
    if (next == 0) result.warn(raw_pixel_warnings(request, data, batch.input));
    next += batch.input.count;
    for (std::size_t k = 0; k < 3; ++k) {
      if (batch.first <= indices[k] && indices[k] < next)
        points[k] = batch.input.slice(indices[k] - batch.first, 1).values;
    }
  }
  return {points[0], points[1], points[2]};
}

theory::Plane plane_of_inputs(const Request& request, std::size_t inputs) {
  for (const Option& option :
       std::vector<Option>{opt::samples, opt::input_scale, opt::input_array}) {
    if (request.has(option))
      throw Error(option() + " needs " + opt::input(), "name the file of samples");
  }
  if (inputs == 1) return {{0}, {1}, {0}};
  if (inputs == 2) return {};
  throw Error(fmt::format("the model has {} inputs, and regions are counted in a plane", inputs),
              fmt::format("choose one through three samples, with {} DATA and {} I,J,K",
                          opt::input(), opt::samples()));
}

void describe_counts(const theory::Partition& partition, bool in_box, Result& result) {
  result.text =
      fmt::format("{} in the {}; exact counts of regions:\n",
                  counted(partition.lines.size(), "line"), in_box ? "box" : "whole plane");
  const auto add_row = [&](const std::string& label, const theory::RegionCount& count) {
    result.text += fmt::format("  {:<24} {}", label, count.regions);
    if (count.with_boundaries > count.regions) {
      result.text += fmt::format(", and {} more on lines or points only",
                                 count.with_boundaries - count.regions);
    }
    result.text += '\n';
  };
  std::vector<std::string> names;
  std::vector<std::size_t> regions;
  std::vector<std::size_t> with_boundaries;
  for (const theory::LayerRegions& layer : partition.layers) {
    add_row("after " + quote(layer.name), layer.count);
    names.push_back(layer.name);
    regions.push_back(layer.count.regions);
    with_boundaries.push_back(layer.count.with_boundaries);
  }
  const auto& constant = partition.constant;
  if (constant) {
    add_row("of constant output", *constant);
  } else {
    result.text += "  the output follows the input continuously, so it has no constant regions\n";
  }
  result.json = {{"layers", names},
                 {"regions_per_layer", regions},
                 {"regions_with_boundaries", with_boundaries},
                 {"constant_regions", constant ? Json(constant->regions) : Json()},
                 {"constant_with_boundaries", constant ? Json(constant->with_boundaries) : Json()},
                 {"distinct_lines", partition.lines.size()}};
}

/// Returns the inputs at the centres of one row of a square grid over the box.
Samples<float> grid_row(const theory::RegionOptions& options, const theory::Box& box,
                        std::size_t width, std::size_t side, std::size_t row) {
  const theory::Plane& plane = options.plane;
  const auto centre = [&](const theory::Rational& low, const theory::Rational& high,
                          std::size_t i) {
    return std::lerp(low.get_d(), high.get_d(), (i + 0.5) / side);
  };
  Samples<float> input{side, options.steps, width, plane.origin.size() == width};
  const double y = centre(box.y_min, box.y_max, row);
  for (std::size_t column = 0; column < side; ++column) {
    const double x = centre(box.x_min, box.x_max, column);
    for (std::size_t i = 0; i < plane.origin.size(); ++i) {
      const double origin = plane.origin[i];
      input.values.push_back(static_cast<float>(origin + x * (plane.x_end[i] - origin) +
                                                y * (plane.y_end[i] - origin)));
    }
  }
  return input;
}

theory::SampledClasses sample_classes(const Request& request, const Network& network,
                                      const Program& program, const theory::RegionOptions& options,
                                      const theory::Box& box, std::size_t side, Result& result) {
  const std::size_t threads = thread_count(request);
  const Output& output = find_output(network.outputs);
  const Reading reading{
      .decoder = output.decoder, .classes = output.classes, .output = output.name};
  const FloatRunner in_float(network, reading, threads);
  FixedRunner in_fixed_point(program, reading, engine_executor(program, threads), "the picture");
  theory::SampledClasses classes{side};
  for (std::size_t row = 0; row < side; ++row) {
    request.progress("sampling", row, side);
    const Samples<float> input = grid_row(options, box, network.input_size(), side, row);
    std::ranges::copy(in_float.run(input).classes, std::back_inserter(classes.in_float));
    std::ranges::copy(in_fixed_point.run(input).classes,
                      std::back_inserter(classes.in_fixed_point));
  }
  const std::size_t points = side * side;
  const std::size_t differing = points - count_equal(classes.in_float, classes.in_fixed_point);
  result.text += fmt::format("sampled, not exact: fixed point gives another class at {} of {}\n",
                             differing, counted(points, "point"));
  result.json.set("sampled", {{"points", points}, {"differing", differing}});
  result.warn(in_fixed_point.warnings());
  return classes;
}

theory::Partition counted_regions(const Request& request, const Network& network,
                                  const theory::RegionOptions& options) {
  return theory::count_regions(network, options, [&](std::size_t cells) {
    if (cells % 256 == 0) request.progress(fmt::format("counting: {} cells", cells), 0, 0);
  });
}

/// `compiled` may be null.
Result analyze(const Request& request, const Model& model, const Compiled* compiled) {
  const Network& network = model.network;
  const std::optional<std::string> path = request[opt::plot];
  const std::size_t grid = request[opt::grid].value_or(default_grid);
  if (request.has(opt::grid) && !(compiled && path))
    throw Error(
        fmt::format("{} applies to the {} of a compiled directory", opt::grid(), opt::plot()),
        "leave it out");
  std::optional<StagedFile> file;
  if (path) file.emplace(*path);

  Result result;
  result.warn(model.warnings);
  theory::RegionOptions options{
      .box = box_of(request),
      .max_lines = request[opt::max_lines].value_or(theory::default_max_lines),
      .keep_polygons = path.has_value()};
  theory::RegionPlot plot;
  if (request.has(opt::input)) {
    Dataset data = compiled ? open_data(request, compiled->file(), "reading")
                            : open_data(request, opt::input, model, "reading");
    options.steps = data.steps();
    options.plane = plane_through(request, data, result);
    for (const std::size_t index : sample_indices(request))
      plot.samples.push_back(fmt::format("sample {}", index));
  } else {
    options.plane = plane_of_inputs(request, network.input_size());
    options.steps = model.settings.steps ? *model.settings.steps : request.required(opt::steps);
  }
  theory::Partition partition = counted_regions(request, network, options);
  describe_counts(partition, options.box.has_value(), result);
  result.json.set("steps", options.steps);
  if (!file) return result;

  plot.box = options.box ? *options.box : theory::view_of(partition);
  if (!options.box) {
    options.box = plot.box;
    partition = counted_regions(request, network, options);
  }
  if (compiled) {
    plot.classes =
        sample_classes(request, network, compiled->program(), options, plot.box, grid, result);
  } else if (partition.layers.empty() && !partition.constant) {
    throw Error("the model has no spiking layer, so there are no regions to draw",
                fmt::format("leave out {}", opt::plot()));
  }
  file->write(theory::plot_regions(partition, plot));
  file->commit();
  result.text += fmt::format("wrote {}\n", quote(request.required(opt::plot)));
  return result;
}

Result run(const Request& request) {
  if (!request.names_program())
    return analyze(request, read_model(request.operands.front(), model_settings(request)), nullptr);
  const Compiled& compiled = request.compiled();
  refuse_model_options(request, compiled.program());
  Model model = compiled.model();
  choose_output(request, model.network.outputs);
  const Output& output = find_output(model.network.outputs);
  check_decoder(model.network.taps[output.tap], output.decoder);
  return analyze(request, model, &compiled);
}

}  // namespace

Command analyze_regions_command() {
  OptionGroup data = data_options(opt::input.described("samples through which to lay the plane"));
  std::erase_if(data.options, [](const Option& option) {
    return option.name.starts_with("labels") || option.name == "encode" || option.name == "seed";
  });
  const Option plot =
      opt::plot.described("draw the regions; for a directory, also where fixed point differs");
  return {"regions",
          "MODEL|DIR",
          {opt::steps},
          "Count the regions into which a model's layers divide a plane of inputs.",
          {{"The plane", {opt::samples, opt::box, opt::max_lines, plot, opt::grid}},
           data,
           model_options()},
          run};
}

}  // namespace lifc::api
