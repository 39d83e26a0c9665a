#include "compiler/cli/decoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/array.h"

namespace lifc::cli {
namespace {

Array readout_weights(const Arguments& arguments, std::size_t neurons) {
  const std::string& path = arguments.required("readout-weights");
  Array array = read_array(path);
  if (array.shape.size() == 1) array.shape.insert(array.shape.begin(), 1);
  if (array.shape.size() == 2 && array.shape[0] > 0 && array.shape[1] == neurons) return array;
  throw Error(fmt::format("{} has the shape {}, but the output has {}", quote(path),
                          shape_text(array.shape), counted(neurons, "neuron")),
              fmt::format("give --readout-weights the shape [outputs, {}]", neurons));
}

/// Returns nothing unless the text is a rule that suits any number of steps.
std::function<std::vector<double>(std::size_t)> time_weight_rule(const std::string& text) {
  if (text == "last") {
    return [](std::size_t steps) {
      std::vector<double> weights(steps);
      weights.back() = 1;
      return weights;
    };
  }
  constexpr std::string_view leak = "leak:";
  if (text != "mean" && !text.starts_with(leak)) return {};
  return std::bind_front(
      mean_potential_weights,
      text == "mean" ? 0 : parse_number("time-weights", text.substr(leak.size())));
}

/// Throws if other options contradict those of a `RasterDecoder`.
bool decodes_raster(const Arguments& arguments) {
  for (const Option& option : decoding_options().options) {
    if (!arguments.has(option.name)) continue;
    for (const char* other : {"decode", "record"}) {
      if (!arguments.has(other)) continue;
      throw Error(fmt::format("--{} and --{} both say what to write", option.name, other),
                  "leave one of them out");
    }
    return true;
  }
  return false;
}

std::optional<RasterDecoder> raster_decoder(const Arguments& arguments, std::size_t steps,
                                            std::size_t neurons) {
  if (!decodes_raster(arguments)) return std::nullopt;
  RasterDecoder decoder;
  if (const auto text = arguments.text("time-weights")) {
    decoder.weights_for = time_weight_rule(*text);
    decoder.time_weights =
        decoder.weights_for ? decoder.weights_for(steps) : number_list(arguments, "time-weights");
  }
  if (arguments.has("first-spike-values"))
    decoder.first_spike_values = number_list(arguments, "first-spike-values");
  if (arguments.has("readout-weights"))
    decoder.weights = readout_weights(arguments, neurons).values;
  if (arguments.has("readout-bias")) decoder.bias = number_list(arguments, "readout-bias");
  decoded_width(decoder, steps, neurons);
  return decoder;
}

}  // namespace

OptionGroup decoding_options() {
  return {"Decoding as the sum over t of a[t] (V s(t) + c); a LIST is 1,2,3 or a file",
          {{"time-weights", "LIST",
            "a, one per step; or mean, last, or leak:BETA for a leaky readout's mean potential"},
           {"first-spike-values", "LIST",
            "in place of the sum: the value of a first spike in each step, then of silence"},
           {"readout-weights", "FILE", "V, with a row per output (default: the identity)"},
           {"readout-bias", "LIST", "c, one per output (default 0)"}}};
}

Option decode_option() {
  return {"decode", "DECODER", "count, rate, first-spike, potential, max or none (the raster)"};
}

Option classes_option() {
  return {"classes", "N", "the outputs vote in N groups of neighbours, as in a population code"};
}

Reading reading_of(const Arguments& arguments, std::size_t steps, std::size_t neurons) {
  Reading reading{.node = arguments.text("record"),
                  .classes = arguments.count("classes"),
                  .weighted = raster_decoder(arguments, steps, neurons)};
  if (const auto text = arguments.text("decode")) reading.decoder = parse_decoder(*text);
  return reading;
}

Reading reading_of(const Arguments& arguments, const Program& program) {
  return reading_of(arguments, program.steps, program.taps[program.output.tap].size);
}

std::vector<double> number_list(const Arguments& arguments, const std::string& name) {
  const std::string& text = arguments.required(name);
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) {
    Array array = read_array(text);
    if (!array.values.empty() &&
        std::ranges::count_if(array.shape, [](std::size_t extent) { return extent > 1; }) <= 1) {
      return std::move(array.values);
    }
    throw Error(fmt::format("{} has the shape {}", quote(text), shape_text(array.shape)),
                fmt::format("give --{} one row or column of numbers", name));
  }
  if (text.find_first_not_of("0123456789+-.,eE") != std::string::npos) {
    throw Error(fmt::format("--{} cannot be {}, and there is no such file", name, quote(text)),
                "give numbers such as 1,0.5,2, or a file of them");
  }
  std::vector<double> values;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    values.push_back(parse_number(name, text.substr(start, end - start)));
    start = end + 1;
  }
  return values;
}

}  // namespace lifc::cli
