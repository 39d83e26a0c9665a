#include "backends/loihi2/chip/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/schedule.h"
#include "backends/loihi2/chip/target.h"
#include "backends/target/trials.h"
#include "runtime/base/option.h"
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
    const auto reads_input = [&](const Projection& projection) {
      return is_input(projection.source) && projection.target == core.population;
    };
    if (!schedule.control[core.population].values.empty() ||
        std::ranges::any_of(program.projections, reads_input))
      chips.insert(core.chip);
  }
  return chips.size();
}

bool exceeds_fields(const Population& population) {
  const NumberFormats& formats = target().formats;
  return population.firing &&
         (population.current->keep[0] > formats.current.max_keep ||
          population.voltage.keep[0] < formats.voltage.min_keep ||
          population.firing->threshold[0] >> formats.drive_shift > formats.max_threshold);
}

bool relies_on_sums(const Program& program) {
  return std::ranges::any_of(program.projections, rounds_its_sum);
}

}  // namespace

std::vector<Route> routes(const Program& program, const Mapping& mapping) {
  Route chip{.name = "chip", .unconfirmed = relied_on(target().assumptions, program)};
  if (std::ranges::any_of(program.populations, exceeds_fields))
    chip.unconfirmed.emplace_back(
        "LIF takes decays of 0 and 4096 and thresholds of 18 bits, as NetX gives it");
  const auto is_unreadable = [&](const Output& output) {
    const Tap& tap = program.taps[output.tap];
    return (tap.parts.size() > 1 || tap.size > most_read_out) &&
           std::ranges::any_of(tap.parts, [&](const TapPart& part) {
             return is_relay(program.populations[part.population]);
           });
  };
  const auto unreadable = std::ranges::find_if(program.outputs, is_unreadable);
  const auto is_convolved = [](const auto& layout) { return is_input(layout.first); };
  // Lava's mapper raises an error for a port that reaches two chips.
  if (const std::size_t chips =
          mapping.chips() > 1 ? chips_that_hear_the_host(program, mapping) : 1;
      chips > 1) {
    chip.obstacle = fmt::format(
        "input and biases would go to an estimated {} chips, and one of Lava's adapters reaches "
        "only one",
        chips);
    chip.remedy = fmt::format("use fewer {}, no {} or a smaller network, or the target spinnaker2",
                              option("weight-bits"), option("neurons-per-core"));
  } else if (std::ranges::any_of(program.populations, is_sigma_delta)) {
    chip.obstacle = "run.py runs sigma-delta neurons only on Lava's CPU models";
    chip.remedy = "give the NetX file to lava-dl";
  } else if (unreadable != program.outputs.end()) {
    chip.obstacle = fmt::format(
        "the output {} lives in relays, which cannot be probed, and an adapter reads only one "
        "population of up to {}",
        quote(program.taps[unreadable->tap].name), most_read_out);
    chip.remedy = "give the model a readout that feeds no other node";
  } else if (std::ranges::count_if(lava_layouts(program), is_convolved) > 1) {
    chip.obstacle =
        "each input of a convolution takes an adapter, and a chip has room for one of those";
    chip.remedy = "make those inputs the channels of one";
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
