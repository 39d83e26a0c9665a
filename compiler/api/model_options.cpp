#include <algorithm>
#include <limits>

#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"

namespace lifc::api {

OptionGroup model_options() {
  return {"Reading a NIR model",
          {opt::from, opt::dt, opt::reset, opt::fire, opt::u0, opt::floor, opt::max_spikes,
           opt::steps, opt::output_node, opt::decode, opt::classes}};
}

ModelSettings model_settings(const Request& request) {
  ModelSettings settings{.source = request[opt::from],
                         .dt = request[opt::dt],
                         .initial_potential = request[opt::u0],
                         .steps = request[opt::steps],
                         .classes = request[opt::classes],
                         .output_node = request[opt::output_node],
                         .max_spikes = request[opt::max_spikes]};
  if (const auto text = request[opt::floor])
    settings.floor = *text == "none" ? -std::numeric_limits<double>::infinity()
                                     : parse_number(opt::floor, *text);
  if (const auto text = request[opt::reset]) settings.reset = parse_reset(*text);
  if (const auto text = request[opt::fire]) settings.comparison = parse_comparison(*text);
  if (const auto text = request[opt::decode]) settings.decoder = parse_decoder(*text);
  return settings;
}

void refuse_model_options(const Request& request, const Program& program) {
  for (const Option& option : model_options().options) {
    const bool reads_output = std::ranges::count(output_choices(), option) > 0;
    if (!request.has(option) || reads_output ||
        (option == opt::steps && (!program.steps || request[opt::steps] == program.steps)))
      continue;
    throw Error(option() + " cannot change a compiled program",
                "leave it out, or give it to 'lifc compile'");
  }
}

}  // namespace lifc::api
