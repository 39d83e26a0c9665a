#include <fmt/format.h>

#include "compiler/cli/decoding.h"
#include "compiler/cli/inputs.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"

namespace lifc::cli {

OptionGroup model_options() {
  return {"Reading a NIR model",
          {{"from", "LIBRARY",
            "take the defaults of snntorch, norse, sinabs, spikingjelly, rockpool or spyx"},
           {"dt", "TIME", "the time step, in the file's unit"},
           {"reset", "RULE", "subtract, subtract-delayed, subtract-no-delay, zero or none"},
           {"fire", "gt|ge", "fire above the threshold (the default), or at it too"},
           {"u0", "VALUE", "the initial potential (default 0)"},
           {"steps", "T", "time steps per sample; a sequence gives its own"},
           decode_option(),
           classes_option(),
           {"output-node", "NAME", "which Output node to read, if there are several"}}};
}

ModelSettings model_settings(const Arguments& arguments) {
  ModelSettings settings{.source = arguments.text("from"),
                         .dt = arguments.number("dt"),
                         .initial_potential = arguments.number("u0"),
                         .steps = arguments.count("steps", 1, limits::steps),
                         .classes = arguments.count("classes"),
                         .output_node = arguments.text("output-node")};
  if (const auto text = arguments.text("reset")) settings.reset = parse_reset(*text);
  if (const auto text = arguments.text("fire")) settings.comparison = parse_comparison(*text);
  if (const auto text = arguments.text("decode")) settings.decoder = parse_decoder(*text);
  return settings;
}

void refuse_model_options(const Arguments& arguments, const Program& program) {
  for (const Option& option : model_options().options) {
    if (!arguments.has(option.name) || option.name == "decode" || option.name == "classes")
      continue;
    if (option.name == "steps" && arguments.count("steps") == program.steps) continue;
    throw Error(fmt::format("--{} cannot change a compiled program", option.name),
                "leave it out, or give it to 'lifc compile'");
  }
}

}  // namespace lifc::cli
