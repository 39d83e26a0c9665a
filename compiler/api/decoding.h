#pragma once

#include <cstddef>
#include <vector>

#include "compiler/api/command.h"
#include "compiler/evaluate/readout.h"

namespace lifc::api {

/// Which output to read, and how.
inline std::vector<Option> output_choices() {
  return {opt::output_node, opt::decode, opt::classes};
}
/// Those of a `RasterDecoder`.
OptionGroup decoding_options();

/// Returns what the options say to read from a run of so many steps and output neurons.
Reading reading_of(const Request& request, std::size_t steps, std::size_t neurons);
template <class AnyModel>
Reading reading_of(const Request& request, const AnyModel& model, std::size_t steps) {
  return reading_of(request, steps,
                    model.taps[find_output(model.outputs, request[opt::output_node]).tap].size);
}

/// Makes the output that the options name the default, with their decoder and classes.
void choose_output(const Request& request, std::vector<Output>& outputs);

}  // namespace lifc::api
