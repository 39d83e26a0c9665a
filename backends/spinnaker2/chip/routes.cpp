#include "backends/spinnaker2/chip/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "backends/spinnaker2/chip/emit.h"
#include "backends/spinnaker2/chip/target.h"
#include "backends/spinnaker2/sdk/network.h"
#include "backends/target/trials.h"
#include "runtime/base/option.h"

namespace lifc::spinnaker2 {
namespace {

/// The region NETWORK of firmware/boards/stm32f405.ld.
constexpr std::size_t board_bytes = std::size_t{120} * 1024;

using Integers = std::vector<std::int32_t>;

Route firmware_route(const Program& program, const Mapping& mapping) {
  Route route{.name = "firmware",
              .unconfirmed = {"an STM32F405's own oscillator keeps the baud rate"}};
  std::size_t bytes = 0;
  for (const Core& core : mapping.cores) bytes += core.memory_bytes;
  if (bytes <= board_bytes) bytes = machine_bytes(program, mapping);
  if (bytes <= board_bytes) return route;
  route.obstacle = fmt::format("it needs {} KiB, and an STM32F405 has {}", (bytes + 1023) / 1024,
                               board_bytes / 1024);
  route.remedy =
      fmt::format("use fewer {}, or a longer {} for fewer cores; 'host' and 'qemu' run it as it is",
                  option("weight-bits"), option("tick"));
  return route;
}

/// Integrators of small whole numbers, which float32 holds exactly.
Program integrators(std::size_t inputs, std::int32_t levels, std::int32_t threshold,
                    Weights<std::int16_t> weights) {
  const StageFormat& format = target().formats.voltage;
  const std::size_t size = target_count(weights);
  const Population neurons{
      .name = "neurons",
      .size = size,
      .start_step = 1,
      .voltage = {Integers(size, format.max_keep), format.decay_bits, format.rounding,
                  format.bounds, Integers(size)},
      .voltage_bias = Integers(size),
      .firing = Firing{Integers(size, threshold), Comparison::ge, Reset::subtract, Integers(size)}};
  return {.steps = 50,
          .inputs = {{.shape = {inputs}, .max = levels}},
          .populations = {neurons},
          .projections = {{"input", from_input(), 0, 1, 0, 8, std::move(weights)}}};
}

Program dense(std::size_t inputs, std::int32_t levels, std::size_t size) {
  return integrators(inputs, levels, static_cast<std::int32_t>(40 * inputs) * levels,
                     DenseWeights<std::int16_t>{size, inputs, trial_weights(size * inputs, 100)});
}

Trial busy_core() {
  Trial trial = finish_trial(dense(100, 1, 120));
  std::ranges::fill(trial.input.values, 1);
  return trial;
}

Trial unconnected_sources() {
  constexpr std::size_t size = 4096;
  SparseWeights<std::int16_t> weights{size, size, std::vector<std::uint32_t>(size + 1),
                                      std::vector<std::uint32_t>(size),
                                      std::vector<std::int16_t>(size, 3)};
  std::iota(weights.row_starts.begin(), weights.row_starts.end(), 0U);
  std::iota(weights.columns.begin(), weights.columns.end(), 0U);
  return finish_trial(integrators(size, 1, 10, weights));
}

bool always(const Program& /*program*/) { return true; }

bool has_partial_projections(const Program& program) {
  return !std::ranges::all_of(program.projections, [](const Projection& projection) {
    return std::holds_alternative<DenseWeights<std::int16_t>>(projection.weights);
  });
}

}  // namespace

std::vector<Route> routes(const Program& program, const Mapping& mapping) {
  const sdk::SdkNetwork network =
      sdk::lower(program, sdk::Neurons::stock, program.has_constant_input(),
                 mapping.tick_seconds.value_or(sdk::default_tick_seconds));
  return {{"sdk", network.obstacle, network.remedy, relied_on(target().assumptions, program)},
          firmware_route(program, mapping)};
}

std::vector<Assumption> assumptions() {
  return {{"a run without a reset of the board starts from a clean state", always,
           [] { return finish_trial(dense(8, 1, 8)); }},
          {"the SDK's clock lets a core handle 12,000 events in 1 ms", always, busy_core},
          {"a core holds 256 busy spike sources",
           [](const Program& program) { return !program.has_constant_input(); },
           [] { return finish_trial(dense(256, 3, 4)); }},
          {"a source costs no memory on cores that it does not reach", has_partial_projections,
           unconnected_sources}};
}

}  // namespace lifc::spinnaker2
