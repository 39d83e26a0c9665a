// One suite for every device: what was emitted for a random network equals the reference.

#include <gtest/gtest.h>
#include <algorithm>

#include "compiler/targets/targets.h"
#include "runtime/base/files.h"
#include "runtime/base/random.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/reference/reference.h"
#include "tests/support/compile.h"
#include "tests/support/random_network.h"
#include "tests/support/second_input.h"

namespace lifc {
namespace {

struct DeviceCase {
  const char* name;
  const char* target;
  /// As many as the device runs in well under a minute. LIFC_CONFORMANCE_SEEDS overrides it.
  std::uint64_t seeds;

  friend void PrintTo(const DeviceCase& device, std::ostream* stream) {
    std::string name = std::string(device.name) + "_" + device.target;
    std::ranges::replace(name, '-', '_');
    *stream << name;
  }
};

class DeviceConformance : public ::testing::TestWithParam<DeviceCase> {};

TEST_P(DeviceConformance, MatchesReferenceOnRandomPrograms) {
  const Target& target = find_target(GetParam().target);
  const DeviceKind& kind = *find_device(GetParam().name, target.name).kind;
  if (const DeviceStatus status = kind.status(); !status.available) GTEST_SKIP() << status.detail;
  const char* wanted = std::getenv("LIFC_CONFORMANCE_SEEDS");
  std::uint64_t overflows = 0;
  Features drawn = 0;
  for (std::uint64_t seed = 0; seed < (wanted != nullptr ? std::stoull(wanted) : GetParam().seeds);
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    auto [network, data] = testing::random_network(seed);
    if (seed % 2 == 0) testing::go_beyond_lif(network, seed, target.capabilities.features);
    if (seed % 5 == 3) testing::add_second_input(network, data);
    const bool endless = seed % 4 == 1;
    Compilation compiled =
        compile(network, target,
                {.steps = data.steps,
                 .calibration = data,
                 .weight_bits = Random(seed).integer(2, target.formats.weights.max_bits),
                 .endless = endless,
                 .allows_growth = true});
    Program& program = compiled.program;
    // Every third program is driven far past its ranges.
    for (Projection& projection : program.projections) {
      if (seed % 3 != 2 || std::holds_alternative<ConvWeights<std::int16_t>>(projection.weights))
        continue;
      projection.shift = std::min(projection.shift + 5, target.formats.weights.max_shift);
    }
    target.check(program);
    for (const Population& population : program.populations) drawn |= features_of(population);
    const TemporaryDirectory folder;
    for (const EmittedFile& file : target.emit(program, compiled.mapping, "0123abcd")) {
      std::filesystem::create_directories((folder.path() / file.path).parent_path());
      write_file(folder.path() / file.path, file.bytes);
    }

    if (endless) {
      // Two samples become one of twice the length.
      data.steps *= 2;
      data.count /= data.constant ? 1 : 2;
    }
    const auto input = InputQuantizer(program.inputs, "").quantize(data);
    const Recording recording = record_everything(program.populations.size());
    const Trace expected = run_reference(program, input, recording);
    const Trace actual = kind.open({folder.path(), &program, "0123abcd"})->run(input, recording);
    overflows += total_overflows(expected);
    if (const auto at = compare(expected, actual).first) {
      ADD_FAILURE() << "sample " << at->sample << ", step " << at->step << ", "
                    << program.populations[at->population].name << "[" << at->neuron
                    << "]: " << at->variable << " is " << at->actual << ", not " << at->expected;
    }
  }
  EXPECT_GT(overflows, 0U);
  // A stock neuron's cap becomes its copies.
  const Features expected = target.capabilities.features & feature::beyond_lif &
                            ~(target.capabilities.stock_neuron ? feature::spike_cap : 0);
  EXPECT_EQ(drawn & expected, expected);
}

INSTANTIATE_TEST_SUITE_P(
    Devices, DeviceConformance,
    ::testing::Values(DeviceCase{"lava", "loihi2", 15}, DeviceCase{"host", "spinnaker2", 200},
                      DeviceCase{"qemu", "spinnaker2", 30}, DeviceCase{"c", "spinnaker2", 40},
                      DeviceCase{"c", "loihi2", 20}, DeviceCase{"c-qemu", "spinnaker2", 16},
                      DeviceCase{"c-qemu", "loihi2", 9}),
    ::testing::PrintToStringParamName());

}  // namespace
}  // namespace lifc
