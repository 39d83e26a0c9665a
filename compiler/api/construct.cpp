#include "models/construct/construct.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "models/construct/approximate.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/array.h"

namespace lifc::api {
namespace {

/// Drops the axes of length 1, which a CSV file adds to a list.
NumberList values_of(const Request& request) {
  NumberList array = request.required(opt::values);
  std::erase(array.shape, 1);
  if (array.shape.empty()) array.shape = {1};
  return array;
}

std::vector<construct::Polyhedron> polyhedra_of(const Request& request) {
  const NumberList array = request.required(opt::faces);
  const std::size_t axes = array.shape.size();
  if (axes < 2 || axes > 3 || array.values.empty() || array.shape.back() < 2) {
    throw Error(
        fmt::format("{} has the shape {}", array.name, shape_text(array.shape)),
        "give a row a1, ..., an, b for each face a . x <= b; a first axis may list polyhedra");
  }
  std::vector<construct::Polyhedron> polyhedra(axes == 3 ? array.shape[0] : 1);
  const double* row = array.values.data();
  for (construct::Polyhedron& polyhedron : polyhedra) {
    for (std::size_t face = 0; face < array.shape[axes - 2]; ++face, row += array.shape.back()) {
      const double* offset = row + array.shape.back() - 1;
      const bool pads = !polyhedron.empty() &&
                        std::all_of(row, offset + 1, [](double value) { return value == 0; });
      if (!pads) polyhedron.push_back({{row, offset}, *offset});
    }
  }
  return polyhedra;
}

Model make_identity(const Request& request, Result& /*result*/) {
  const std::size_t width = request.required(opt::width);
  return construct::identity(width, request[opt::layers].value_or(1), request.required(opt::steps),
                             request[opt::epsilon]);
}

Model make_indicator(const Request& request, Result& /*result*/) {
  const auto polyhedra = polyhedra_of(request);
  if (polyhedra.size() == 1) return construct::indicator(polyhedra[0]);
  throw Error(
      fmt::format("{} lists {} polyhedra", request.required(opt::faces).name, polyhedra.size()),
      fmt::format("give one, or use 'lifc construct step' with {}", opt::values()));
}

Model make_step(const Request& request, Result& /*result*/) {
  const NumberList array = values_of(request);
  if (request.has(opt::faces)) {
    if (request.has(opt::domain))
      throw Error(
          fmt::format("{} and {} both say where the pieces lie", opt::faces(), opt::domain()),
          "leave one of them out");
    return construct::step_function(polyhedra_of(request), array.values);
  }
  if (std::ranges::min(array.shape) != std::ranges::max(array.shape)) {
    throw Error(fmt::format("{} has the shape {}", array.name, shape_text(array.shape)),
                "give the same number of cells along each axis");
  }
  const auto [low, high] = request[opt::domain].value_or(RealRange{0, 1});
  return construct::step_function({array.shape.size(), low, high}, array.shape[0], array.values);
}

Model make_approximation(const Request& request, Result& result) {
  const double epsilon = request.required(opt::epsilon);
  const auto [low, high] = request[opt::domain].value_or(RealRange{0, 1});
  Array array = values_of(request);
  construct::Approximation found = construct::approximate(
      {array.shape, std::move(array.values), low, high}, request[opt::lipschitz], epsilon);
  result.text = fmt::format("Lipschitz constant {:.6g}, {} per axis, error at most {:.4g}\n",
                            found.lipschitz, counted(found.cells, "cell"), found.error_bound);
  result.json = {
      {"lipschitz", found.lipschitz}, {"cells", found.cells}, {"error_bound", found.error_bound}};
  return std::move(found.model);
}

Model make_regions(const Request& request, Result& /*result*/) {
  const std::size_t width = request.required(opt::width);
  return construct::most_regions(request[opt::inputs].value_or(2), width,
                                 request.required(opt::steps));
}

Model make_unrolled(const Request& request, Result& result) {
  const std::string& path = request.operand("a NIR model");
  const Model model = read_model(path, model_settings(request));
  result.warn(model.warnings);
  return construct::unrolled(
      model.network, model.settings.steps ? *model.settings.steps : request.required(opt::steps));
}

Result write_construction(const Request& request, Model (*make)(const Request&, Result&)) {
  if (make != make_unrolled) request.require_no_operand();
  const std::string path = request.required(opt::output);
  Result result;
  const Model model = make(request, result);
  write_file(path, model_bytes(model));

  std::vector<std::size_t> widths;
  std::size_t neurons = 0;
  for (const FloatPopulation& population : model.network.populations) {
    if (!population.firing) continue;
    widths.push_back(population.size);
    neurons += population.size;
  }
  constexpr std::size_t most_shown = 8;
  const std::size_t steps = model.settings.steps.value_or(1);
  result.text +=
      fmt::format("wrote {}: {}, {} in {}, {}\n", quote(path),
                  counted(model.network.input_size(), "input"), counted(neurons, "spiking neuron"),
                  widths.size() > most_shown ? counted(widths.size(), "layer")
                                             : "layers of " + shape_text(widths),
                  counted(steps, "step"));
  result.json.set("inputs", model.network.input_size());
  result.json.set("widths", widths);
  result.json.set("steps", steps);
  return result;
}

template <auto Make>
Command kind(std::string name, std::vector<Option> usage, std::string summary,
             std::vector<Option> options) {
  usage.push_back(opt::output_model);
  options.push_back(opt::output_model);
  return {std::move(name),
          Make == make_unrolled ? "MODEL" : "",
          std::move(usage),
          std::move(summary),
          {{"The network", std::move(options)}},
          [](const Request& request) { return write_construction(request, Make); }};
}

}  // namespace

Command construct_command() {
  const Option steps = opt::steps.described("time steps per sample");
  const Option excess =
      opt::epsilon.described("the weights' excess over 1, below 1/T (default: half that)");
  const Option grid = opt::values.described(
      "1,2,3 or a file with an axis per input: values on an even grid, faces included");
  std::vector<Option> reading = model_options().options;
  std::erase_if(reading, [](const Option& option) {
    return option == opt::decode || option == opt::classes;
  });
  return {
      .name = "construct",
      .operand = "KIND",
      .summary = "Write a network whose behaviour is proven, as a NIR model.",
      .kinds = {
          kind<make_identity>("identity", {opt::width, steps}, "Pass spike trains on unchanged.",
                              {opt::width, steps, opt::layers, excess}),
          kind<make_indicator>("indicator", {opt::faces}, "Spike on a polyhedron.", {opt::faces}),
          kind<make_step>("step", {opt::values},
                          "Give a value on each cell of a cube, or on each of several polyhedra.",
                          {opt::values, opt::domain, opt::faces}),
          kind<make_approximation>("approximate", {grid, opt::epsilon},
                                   "Come within a chosen error of a Lipschitz function.",
                                   {grid, opt::epsilon, opt::domain, opt::lipschitz}),
          kind<make_regions>(
              "regions", {opt::width, steps},
              "Divide the input space into as many regions as is possible.",
              {opt::width, steps, opt::inputs.described("how many inputs (default 2)")}),
          kind<make_unrolled>("unrolled", {},
                              "Turn a model's steps into one step of threshold units.", reading)}};
}

}  // namespace lifc::api
