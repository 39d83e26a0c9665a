#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "backends/spinnaker2/chip/target.h"
#include "backends/spinnaker2/format/format.h"
#include "compiler/mapping/mapping.h"
#include "runtime/base/files.h"
#include "runtime/base/integer.h"
#include "runtime/base/random.h"
#include "runtime/device/device.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "tests/support/random_program.h"

namespace lifc::spinnaker2 {

inline constexpr int decay_bits = 15;

/// Returns a random case with the least change that the firmware needs. Its values stay extreme.
inline testing::RandomCase firmware_case(std::uint64_t seed) {
  testing::RandomCase made =
      seed % 3 == 2 ? testing::random_layered_case(seed) : testing::random_case(seed);
  Program& program = made.program;
  Random random(seed);
  const auto adapt = [](Stage& stage) {
    for (std::int32_t& keep : stage.keep)
      keep = static_cast<std::int32_t>(shift_floor(keep, decay_bits - stage.decay_bits));
    stage.decay_bits = decay_bits;
    stage.rounding = Rounding::toward_zero;
  };
  for (Population& population : program.populations) {
    population.clearing.reset();
    if (population.current) adapt(*population.current);
    adapt(population.voltage);
  }
  for (Projection& projection : program.projections) {
    projection.delay_steps = std::clamp<std::size_t>(projection.delay_steps, 1, 255);
    projection.weight_bits = random.chance(0.2)   ? 16
                             : random.chance(0.5) ? 8
                                                  : static_cast<int>(random.integer(2, 16));
    const int half = 1 << (projection.weight_bits - 1);
    for (std::int16_t& weight : stored_values(projection.weights))
      weight = static_cast<std::int16_t>(std::clamp<int>(weight, -half, half - 1));
    const int drive_shift = program.populations[projection.target].drive_shift;
    projection.shift = std::min(projection.shift + drive_shift, 24);
  }
  for (Population& population : program.populations) population.drive_shift = 0;
  validate(program);
  return made;
}

/// Returns a mapping onto chips of three small cores, so that packets cross chips both ways.
inline Mapping scattered(const Program& program, std::size_t neurons_per_core) {
  Target small = target();
  small.limits.slots.resize(3);
  return map_to_cores(program, small, {.neurons_per_core = neurons_per_core});
}

/// A program's emitted files, in a temporary folder.
class Emitted {
 public:
  Emitted(const Program& program, const Mapping& mapping)
      : request{folder_.path(), &program, "0123abcd"} {
    target().check(program);
    for (const EmittedFile& file : target().emit(program, mapping, request.program_id)) {
      if (file.path != tables_path && !file.path.starts_with("firmware/")) continue;
      std::filesystem::create_directories((folder_.path() / file.path).parent_path());
      write_file(folder_.path() / file.path, file.bytes);
    }
  }

  std::filesystem::path tables() const { return folder_.path() / tables_path; }

 private:
  TemporaryDirectory folder_;

 public:
  DeviceRequest request;
};

/// Returns the reference's trace.
inline Trace expect_reference(Device& device, const testing::RandomCase& made,
                              const Recording& recording) {
  Trace expected = run_reference(made.program, made.input, recording);
  if (const auto at = compare(expected, device.run(made.input, recording)).first) {
    ADD_FAILURE() << "sample " << at->sample << ", step " << at->step << ", population "
                  << at->population << "[" << at->neuron << "]: " << at->variable << " is "
                  << at->actual << ", not " << at->expected;
  }
  return expected;
}

inline Recording everything(const testing::RandomCase& made) {
  return record_everything(made.program.populations.size());
}

}  // namespace lifc::spinnaker2
