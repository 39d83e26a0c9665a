#include "backends/loihi2/chip/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/schedule.h"
#include "backends/loihi2/chip/target.h"
#include "backends/target/trials.h"
#include "runtime/base/text.h"
#include "runtime/reference/reference.h"

namespace lifc::loihi2 {
namespace {

/// An embedded core's spike counters (Lava, magma/compiler/subcompilers/constants.py).
constexpr std::size_t most_read_out = 900;

std::size_t chips_that_hear_the_host(const Program& program, const Mapping& mapping) {
  const Schedule schedule = schedule_samples(program);
  std::set<std::size_t> chips;
  for (const Core& core : mapping.cores) {
    const auto is_input = [&](const Projection& projection) {
      return projection.source == from_input && projection.target == core.population;
    };
    if (!schedule.control[core.population].values.empty() ||
        std::ranges::any_of(program.projections, is_input))
      chips.insert(core.chip);
  }
  return chips.size();
}

bool relies_on_sums(const Program& program) {
  return std::ranges::any_of(program.projections, rounds_its_sum);
}

}  // namespace

std::vector<Route> routes(const Program& program, const Mapping& mapping) {
  Route chip{.name = "chip", .unconfirmed = relied_on(target().assumptions, program)};
  const Tap& output = program.taps[program.output.tap];
  const bool from_relays = std::ranges::any_of(output.parts, [&](const TapPart& part) {
    return is_relay(program.populations[part.population]);
  });
  // Lava's mapper raises an error for a port that reaches two chips.
  if (const std::size_t chips =
          mapping.chips() > 1 ? chips_that_hear_the_host(program, mapping) : 1;
      chips > 1) {
    chip.obstacle = fmt::format(
        "input and biases would go to an estimated {} chips, and one of Lava's adapters reaches "
        "only one",
        chips);
    chip.remedy =
        "use fewer --weight-bits, no --neurons-per-core or a smaller network, or the target "
        "spinnaker2";
  } else if (from_relays && (output.parts.size() > 1 || output.size > most_read_out)) {
    chip.obstacle = fmt::format(
        "the output {} lives in relays, which cannot be probed, and an adapter reads only one "
        "population of up to {}",
        quote(output.name), most_read_out);
    chip.remedy = "give the model a readout that feeds no other node";
  }
  return {chip};
}

VendorRoute product_shifting() {
  const auto predict = [](const Program& program, const Samples<std::int32_t>& input,
                          const Recording& recording) {
    return VendorPrediction{.trace =
                                run_reference(program, input, recording, Shifting::each_product)};
  };
  return {"a chip that shifts each product", predict, relies_on_sums};
}

}  // namespace lifc::loihi2
