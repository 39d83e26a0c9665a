#include "compiler/api/decoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

std::vector<double> number_list(const Request& request, const List& option) {
  NumberList list = request.required(option);
  if (!list.values.empty() &&
      std::ranges::count_if(list.shape, [](std::size_t extent) { return extent > 1; }) <= 1)
    return std::move(list.values);
  throw Error(fmt::format("{} has the shape {}", list.name, shape_text(list.shape)),
              fmt::format("give {} one row or column of numbers", option()));
}

NumberList readout_weights(const Request& request, std::size_t neurons) {
  NumberList array = request.required(opt::readout_weights);
  if (array.shape.size() == 1) array.shape.insert(array.shape.begin(), 1);
  if (array.shape.size() == 2 && array.shape[0] > 0 && array.shape[1] == neurons) return array;
  throw Error(fmt::format("{} has the shape {}, but the output has {}", array.name,
                          shape_text(array.shape), counted(neurons, "neuron")),
              fmt::format("give {} the shape [outputs, {}]", opt::readout_weights(), neurons));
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
      text == "mean" ? 0 : parse_number(opt::time_weights, text.substr(leak.size())));
}

/// Throws if other options contradict those of a `RasterDecoder`.
bool decodes_raster(const Request& request) {
  for (const Option& option : decoding_options().options) {
    if (!request.has(option)) continue;
    for (const Text& other : {opt::decode, opt::record}) {
      if (request.has(other))
        throw Error(fmt::format("{} and {} both say what to write", option(), other()),
                    "leave one of them out");
    }
    return true;
  }
  return false;
}

std::optional<RasterDecoder> raster_decoder(const Request& request, std::size_t steps,
                                            std::size_t neurons) {
  if (!decodes_raster(request)) return std::nullopt;
  RasterDecoder decoder;
  if (request.has(opt::time_weights)) {
    decoder.weights_for = time_weight_rule(request.text(opt::time_weights).value_or(""));
    decoder.time_weights =
        decoder.weights_for ? decoder.weights_for(steps) : number_list(request, opt::time_weights);
  }
  if (request.has(opt::first_spike_values))
    decoder.first_spike_values = number_list(request, opt::first_spike_values);
  if (request.has(opt::readout_weights)) decoder.weights = readout_weights(request, neurons).values;
  if (request.has(opt::readout_bias)) decoder.bias = number_list(request, opt::readout_bias);
  decoded_width(decoder, steps, neurons);
  return decoder;
}

}  // namespace

OptionGroup decoding_options() {
  return {"Decoding as the sum over t of a[t] (V s(t) + c); a LIST is 1,2,3 or a file",
          {opt::time_weights, opt::first_spike_values, opt::readout_weights, opt::readout_bias}};
}

Reading reading_of(const Request& request, std::size_t steps, std::size_t neurons) {
  Reading reading{.node = request[opt::record],
                  .classes = request[opt::classes],
                  .weighted = raster_decoder(request, steps, neurons),
                  .output = request[opt::output_node]};
  if (const auto text = request[opt::decode]) reading.decoder = parse_decoder(*text);
  return reading;
}

void choose_output(const Request& request, std::vector<Output>& outputs) {
  const Output* chosen = &find_output(outputs, request[opt::output_node]);
  for (Output& output : outputs) {
    output.is_default = &output == chosen;
    if (const auto text = request[opt::decode]; text && output.is_default)
      output.decoder = parse_decoder(*text);
    if (request.has(opt::classes) && output.is_default) output.classes = request[opt::classes];
  }
}

}  // namespace lifc::api
