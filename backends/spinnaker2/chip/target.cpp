#include "backends/spinnaker2/chip/target.h"

#include "backends/spinnaker2/chip/check.h"
#include "backends/spinnaker2/chip/core_table.h"
#include "backends/spinnaker2/chip/emit.h"
#include "backends/spinnaker2/chip/routes.h"
#include "backends/spinnaker2/sdk/predict.h"

// "The workshop" is aihpi/workshop-spinnaker2, which holds the vendor's tutorials and measurements.

namespace lifc::spinnaker2 {
namespace {

/// The cores are Cortex-M4 processors, so these are the firmware's choices, not the chip's.
NumberFormats formats() {
  constexpr StageFormat stage{15, 0, 1 << 15, Rounding::toward_zero, Bounds{}};
  return {.weights =
              {.min_bits = 2, .max_bits = 16, .default_bits = 8, .min_shift = -24, .max_shift = 24},
          .drive = Bounds{},
          .drive_shift = 0,
          .current = stage,
          .voltage = stage,
          .max_threshold = 1 << 26,
          .graded_span = 1 << 16,
          .spare_bits = 3};
}

CoreLimits limits() {
  CoreLimits limits{
      // The most that any of the SDK's neuron models puts on a core (the workshop).
      .neurons = 1024,
      // 96 KiB of data memory, less 4 KiB of heap and stack (nest/nestml, qpe.ld.jinja2).
      .memory_bytes = 92 * 1024,
      .memory_needed = memory_needed,
      .routing = Routing::multicast,
      // SpiNNakerManchester/SpiNNMachine, version_spin2.py, which also gives the grid below.
      .routing_entries = 16'384};
  for (int x = 1; x <= 7; ++x) {
    for (int y = 1; y <= 6; ++y) {
      const bool absent = (x == 4 || x == 7) && (y == 3 || y == 4);
      if (!absent) limits.slots.insert(limits.slots.end(), 4, Position{x - 1, y - 1});
    }
  }
  // Applications get 148 of the 152 cores (the workshop). Which four are reserved is an assumption.
  limits.slots.resize(148);
  return limits;
}

CostModel costs() {
  return {
      .joules = {.synaptic_event = 0.23e-9, .neuron_update = 1.7e-9},
      .seconds = {.synaptic_event = sdk::event_seconds, .neuron_update = sdk::neuron_seconds},
      .tick_seconds = sdk::default_tick_seconds,
      // As on the route through the SDK.
      .host_sums_constant_input = true,
      .source =
          "energies of an 8-core test chip (Hoeppner et al., 2021), and a core's reported 12,000 "
          "synaptic events and 1,024 neurons in a millisecond"};
}

}  // namespace

const Target& target() {
  static const Target spinnaker2{
      .name = "spinnaker2",
      .formats = formats(),
      .capabilities = {.features =
                           feature::float_lif | feature::beyond_lif | feature::several_inputs,
                       .max_delay_steps = 255},
      .limits = limits(),
      .costs = costs(),
      .vendor_route = sdk::stock_route(),
      .check = check,
      .emit = emit,
      .is_outdated = is_outdated,
      .routes = routes,
      .assumptions = assumptions()};
  return spinnaker2;
}

}  // namespace lifc::spinnaker2
