#include "models/construct/construct.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "compiler/cli/command.h"
#include "compiler/cli/decoding.h"
#include "compiler/cli/inputs.h"
#include "models/construct/approximate.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/array.h"

namespace lifc::cli {
namespace {

std::size_t required_count(const Arguments& arguments, const std::string& name) {
  arguments.required(name);
  return arguments.count(name).value_or(0);
}

std::pair<double, double> domain_of(const Arguments& arguments) {
  const std::string text = arguments.text("domain").value_or("0:1");
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos)
    throw Error(fmt::format("--domain cannot be {}", quote(text)), "give LOW:HIGH, such as -1:1");
  return {parse_number("domain", text.substr(0, colon)),
          parse_number("domain", text.substr(colon + 1))};
}

/// Drops the axes of length 1, which a CSV file adds to a list.
Array values_of(const Arguments& arguments) {
  const std::string& text = arguments.required("values");
  std::error_code ignored;
  if (!std::filesystem::exists(text, ignored)) {
    const std::vector<double> values = number_list(arguments, "values");
    return {{values.size()}, values};
  }
  Array array = read_array(text);
  std::erase(array.shape, 1);
  if (array.shape.empty()) array.shape = {1};
  return array;
}

std::vector<construct::Polyhedron> polyhedra_of(const Arguments& arguments) {
  const std::string& path = arguments.required("faces");
  const Array array = read_array(path);
  const std::size_t axes = array.shape.size();
  if (axes < 2 || axes > 3 || array.values.empty() || array.shape.back() < 2) {
    throw Error(
        fmt::format("{} has the shape {}", quote(path), shape_text(array.shape)),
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

Model make_identity(const Arguments& arguments, Result& /*result*/) {
  const std::size_t width = required_count(arguments, "width");
  return construct::identity(width, arguments.count("layers").value_or(1),
                             required_count(arguments, "steps"), arguments.number("epsilon"));
}

Model make_indicator(const Arguments& arguments, Result& /*result*/) {
  const auto polyhedra = polyhedra_of(arguments);
  if (polyhedra.size() == 1) return construct::indicator(polyhedra[0]);
  throw Error(
      fmt::format("{} lists {} polyhedra", quote(arguments.required("faces")), polyhedra.size()),
      "give one, or use 'lifc construct step' with --values");
}

Model make_step(const Arguments& arguments, Result& /*result*/) {
  const Array array = values_of(arguments);
  if (arguments.has("faces")) {
    if (arguments.has("domain"))
      throw Error("--faces and --domain both say where the pieces lie", "leave one of them out");
    return construct::step_function(polyhedra_of(arguments), array.values);
  }
  if (std::ranges::min(array.shape) != std::ranges::max(array.shape)) {
    throw Error(fmt::format("{} has the shape {}", quote(arguments.required("values")),
                            shape_text(array.shape)),
                "give the same number of cells along each axis");
  }
  const auto [low, high] = domain_of(arguments);
  return construct::step_function({array.shape.size(), low, high}, array.shape[0], array.values);
}

Model make_approximation(const Arguments& arguments, Result& result) {
  const double epsilon = parse_number("epsilon", arguments.required("epsilon"));
  const auto [low, high] = domain_of(arguments);
  Array array = values_of(arguments);
  construct::Approximation found = construct::approximate(
      {array.shape, std::move(array.values), low, high}, arguments.number("lipschitz"), epsilon);
  result.text = fmt::format("Lipschitz constant {:.6g}, {} per axis, error at most {:.4g}\n",
                            found.lipschitz, counted(found.cells, "cell"), found.error_bound);
  result.json = {
      {"lipschitz", found.lipschitz}, {"cells", found.cells}, {"error_bound", found.error_bound}};
  return std::move(found.model);
}

Model make_regions(const Arguments& arguments, Result& /*result*/) {
  const std::size_t width = required_count(arguments, "width");
  return construct::most_regions(arguments.count("inputs").value_or(2), width,
                                 required_count(arguments, "steps"));
}

Model make_unrolled(const Arguments& arguments, Result& result) {
  const std::string& path = arguments.operand("a NIR model");
  const Model model = read_model(path, model_settings(arguments));
  result.warn(model.warnings);
  return construct::unrolled(model.network, model.settings.steps
                                                ? *model.settings.steps
                                                : required_count(arguments, "steps"));
}

Result write_construction(const Arguments& arguments, Model (*make)(const Arguments&, Result&)) {
  if (make != make_unrolled) arguments.require_no_operand();
  const std::string& path = arguments.required("output");
  Result result;
  const Model model = make(arguments, result);
  write_model(model, path);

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
Command kind(std::string name, const std::string& usage, std::string summary, OptionGroup options) {
  return {std::move(name),
          usage + " -o MODEL.nir",
          std::move(summary),
          {std::move(options), {"Output", {{"output,o", "MODEL.nir", "the file to write"}}}},
          [](const Arguments& arguments) { return write_construction(arguments, Make); }};
}

}  // namespace

Command construct_command() {
  const Option width{"width", "N", "neurons in a layer"};
  const Option steps{"steps", "T", "time steps per sample"};
  const Option faces{"faces", "FILE", "a row a1, ..., an, b for each face a . x <= b"};
  const Option domain{"domain", "LOW:HIGH", "the interval on each axis (default 0:1)"};
  OptionGroup reading = model_options();
  std::erase_if(reading.options, [](const Option& option) {
    return option.name == "decode" || option.name == "classes";
  });
  return {
      .name = "construct",
      .usage = "KIND ... -o MODEL.nir",
      .summary = "Write a network whose behaviour is proven, as a NIR model.",
      .kinds = {
          kind<make_identity>(
              "identity", "--width N --steps T", "Pass spike trains on unchanged.",
              {"The network",
               {width,
                steps,
                {"layers", "L", "how many layers (default 1)"},
                {"epsilon", "E", "the weights' excess over 1, below 1/T (default: half that)"}}}),
          kind<make_indicator>("indicator", "--faces FILE", "Spike on a polyhedron.",
                               {"The polyhedron", {faces}}),
          kind<make_step>(
              "step", "--values LIST [--domain LOW:HIGH | --faces FILE]",
              "Give a value on each cell of a cube, or on each of several polyhedra.",
              {"The function",
               {{"values", "LIST", "1,2,3 or a file with an axis per input; or one per polyhedron"},
                domain,
                faces}}),
          kind<make_approximation>(
              "approximate", "--values LIST --epsilon E",
              "Come within a chosen error of a Lipschitz function.",
              {"The function",
               {{"values", "LIST",
                 "1,2,3 or a file with an axis per input: values on an even grid, faces included"},
                {"epsilon", "E", "the largest error allowed"},
                domain,
                {"lipschitz", "L",
                 "its constant in the maximum norm (default: that of the interpolated values)"}}}),
          kind<make_regions>(
              "regions", "--width N --steps T [--inputs D]",
              "Divide the input space into as many regions as is possible.",
              {"The network", {width, steps, {"inputs", "D", "how many inputs (default 2)"}}}),
          kind<make_unrolled>("unrolled", "MODEL [--steps T]",
                              "Turn a model's steps into one step of threshold units.", reading)}};
}

}  // namespace lifc::cli
