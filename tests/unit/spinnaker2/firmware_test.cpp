// The tables, and the firmware that runs them.

#include <gmock/gmock.h>

#include <cstring>

#include "backends/spinnaker2/device/devices.h"
#include "backends/spinnaker2/device/tables_file.h"
#include "tests/support/errors.h"
#include "tests/unit/spinnaker2/emitted.h"

namespace lifc::spinnaker2 {
namespace {

using testing::error_of;
using ::testing::HasSubstr;

void expect_random_programs_to_match(const DeviceKind& kind, std::uint64_t seeds) {
  std::uint64_t overflows = 0;
  std::size_t most_chips = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto made = firmware_case(seed);
    const Mapping mapping = scattered(made.program, seed % 5 == 4 ? 1024 : 1 + seed % 11);
    const Emitted emitted(made.program, mapping);
    const auto device = kind.open(emitted.request);
    overflows += total_overflows(expect_reference(*device, made, everything(made)));
    most_chips = std::max(most_chips, mapping.chips());

    // A second run starts afresh, and with another recording.
    Random random(seed);
    Recording some = everything(made);
    for (Watch& watch : some) watch = {random.chance(0.5), random.chance(0.5), random.chance(0.5)};
    expect_reference(*device, made, some);
  }
  EXPECT_GT(overflows, 0U);
  EXPECT_GT(most_chips, 3U);
}

TEST(Firmware, MatchesTheReferenceOnRandomProgramsOnTheHost) {
  expect_random_programs_to_match(host_device(), 300);
}

TEST(Firmware, MatchesTheReferenceOnRandomProgramsInQemu) {
  if (const DeviceStatus status = qemu_device().status(); !status.available)
    GTEST_SKIP() << status.detail;
  expect_random_programs_to_match(qemu_device(), 24);
}

/// One population whose voltage is its drive, fed by one projection from a changing 16-bit input.
testing::RandomCase probe(Weights<std::int16_t> weights, int bits, std::size_t delay_steps,
                          std::size_t steps) {
  const std::size_t size = target_count(weights);
  const std::size_t width = source_count(weights);
  const std::vector<std::int32_t> zeros(size);
  Random random(size);
  for (std::int16_t& weight : stored_values(weights))
    weight = static_cast<std::int16_t>(wrap_to_bits(random.integer(0, 65535), bits));
  testing::RandomCase made{
      {.steps = steps,
       .inputs = {{.shape = {width}, .min = -32768, .max = 32767}},
       .populations = {{.name = "probe",
                        .size = size,
                        .start_step = 1,
                        .voltage = {.keep = zeros, .decay_bits = decay_bits, .initial = zeros},
                        .voltage_bias = zeros}},
       .projections = {{.name = "in",
                        .delay_steps = delay_steps,
                        .weight_bits = bits,
                        .weights = std::move(weights)}},
       .taps = {whole_tap("probe", 0, size, false)},
       .outputs = {{}}},
      Samples<std::int32_t>::zeros(2, steps, width)};
  // Every third step repeats the one before.
  for (std::size_t k = 0; k < made.input.values.size(); ++k) {
    made.input.values[k] = k / width % 3 == 2
                               ? made.input.values[k - width]
                               : static_cast<std::int32_t>(random.integer(-32768, 32767));
  }
  validate(made.program);
  return made;
}

DenseWeights<std::int16_t> ones(std::size_t targets, std::size_t sources) {
  return {targets, sources, std::vector<std::int16_t>(targets * sources, 1)};
}

void expect_match(const testing::RandomCase& made, std::size_t neurons_per_core = 1024) {
  const Emitted emitted(made.program, scattered(made.program, neurons_per_core));
  expect_reference(*host_device().open(emitted.request), made, everything(made));
}

TEST(Firmware, ReadsWeightsOfEveryWidth) {
  for (int bits = 2; bits <= 16; ++bits) {
    SCOPED_TRACE(bits);
    expect_match(probe(ones(1030, 3), bits, 1, 3));
    expect_match(probe(to_sparse<std::int16_t>(ones(1030, 3)), bits, 1, 3));
  }
}

TEST(Firmware, TakesInputThatNeedsSeveralFrames) {
  for (const std::size_t width : {511, 512, 1023, 1024, 3000})
    expect_match(probe(ones(3, width), 8, 2, 5));
}

TEST(Firmware, KeepsTheLongestDelay) { expect_match(probe(ones(200, 2), 8, 255, 600)); }

TEST(Firmware, RunsConvolutionsOfAnyGeometry) {
  Random random(1);
  const auto pick = [&](int low, int high) {
    return static_cast<std::size_t>(random.integer(low, high));
  };
  const auto axis = [&] {
    return ConvAxis{pick(1, 7), pick(1, 5), pick(1, 4), pick(1, 4), pick(1, 4), pick(0, 4)};
  };
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    const std::size_t groups = pick(1, 3);
    const ConvGeometry g{groups * pick(1, 3), groups * pick(1, 3), groups, axis(), axis()};
    const ConvWeights<std::int16_t> conv{
        g, std::vector<std::int16_t>(g.out_channels * g.kernel_size())};
    expect_match(probe(conv, static_cast<int>(pick(2, 16)), 1, 2), pick(1, 40));
  }
}

TEST(Firmware, ReportsProgress) {
  const auto made = probe(ones(2, 2), 8, 1, 3);
  Emitted emitted(made.program, scattered(made.program, 1));
  std::vector<std::size_t> finished;
  emitted.request.progress = [&](std::size_t samples) { finished.push_back(samples); };
  host_device().open(emitted.request)->run(made.input, everything(made));
  EXPECT_THAT(finished, ::testing::ElementsAre(1, 2));
}

TEST(Tables, TakeAtMostTheMemoryThatTheMappingCounts) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Program program = firmware_case(seed).program;
    const Mapping mapping = scattered(program, 1 + seed % 23);
    const Emitted emitted(program, mapping);
    const TablesFile tables(emitted.request);
    for (std::uint32_t c = 0; c < mapping.cores.size(); ++c) {
      const Core& core = mapping.cores[c];
      const LifcLayer& layer = tables.core(c).layer;
      ASSERT_LE(lifc_core_table_bytes(&layer) + lifc_core_state_bytes(&layer), core.memory_bytes)
          << "seed " << seed;
      ASSERT_EQ(lifc_chips(&tables.network())[core.chip].routes, core.routing_entries)
          << "seed " << seed;
    }
  }
}

TEST(Tables, NeedFewerCoresWithFewerBits) {
  const auto cores = [](int bits) {
    return map_to_cores(probe(ones(700, 1000), bits, 1, 1).program, target()).cores.size();
  };
  EXPECT_EQ(cores(16), 16U);
  EXPECT_EQ(cores(8), 8U);
  EXPECT_EQ(cores(2), 3U);
}

TEST(Tables, RefuseAnOverfullCore) {
  const Program program = probe(ones(100, 1000), 8, 1, 1).program;
  EXPECT_THAT(error_of([&] { target().emit(program, {{Core{.neurons = 100}}}, "id"); }),
              HasSubstr("the limits are 1024 and 94208"));
}

TEST(Tables, FromAnotherCompileAreRefused) {
  const Program program = firmware_case(0).program;
  Emitted emitted(program, scattered(program, 4));
  emitted.request.program_id = "0123abc";
  EXPECT_THAT(error_of([&] { host_device().open(emitted.request); }), HasSubstr("another compile"));
}

TEST(Tables, DecideTheResult) {
  const auto made = probe(ones(4, 4), 8, 1, 3);
  const Emitted emitted(made.program, scattered(made.program, 4));
  std::string bytes = read_file(emitted.tables(), INT32_MAX);
  const TablesFile tables(emitted.request);
  const auto* layer = reinterpret_cast<const char*>(&tables.core(0).layer);
  // The last of the weights, which follow the header.
  bytes[layer - reinterpret_cast<const char*>(&tables.network()) + sizeof(LifcLayer) + 15] ^= 1;
  write_file(emitted.tables(), bytes);
  const Trace actual = host_device().open(emitted.request)->run(made.input, everything(made));
  const auto first =
      compare(run_reference(made.program, made.input, everything(made)), actual).first;
  EXPECT_EQ(first.value_or(Difference{}).neuron, 3U);
}

// Most telling under the sanitizers.
TEST(Tables, ThatAreDamagedRunOrAreRefused) {
  int ran = 0;
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    auto made = firmware_case(seed);
    made.input = made.input.slice(0, 1);
    const Emitted emitted(made.program, scattered(made.program, 64));
    const std::string sound = read_file(emitted.tables(), INT32_MAX);
    Random random(seed);
    for (int round = 0; round < 60; ++round) {
      std::string bytes = sound;
      const auto anywhere = [&] { return random.integer(0, std::ssize(sound) / 4 - 1) * 4; };
      for (int k = 0; k < 3; ++k) {
        const std::array<std::uint64_t, 5> values{0, 1, 1U << 24, UINT32_MAX, random.bits()};
        std::memcpy(bytes.data() + anywhere(), &values[random.bits() % values.size()], 4);
      }
      if (round == 0) bytes.resize(seed * seed);
      write_file(emitted.tables(), bytes);
      const std::string outcome =
          error_of([&] { host_device().open(emitted.request)->run(made.input, everything(made)); });
      ++(outcome == "no error" ? ran : refused);
      ASSERT_THAT(outcome, ::testing::AnyOf("no error", HasSubstr("cores.bin")));
    }
  }
  EXPECT_GT(ran, 100);
  EXPECT_GT(refused, 100);
}

TEST(Check, RefusesWhatTheFirmwareDoesNotImplement) {
  const auto refusal = [](auto change) {
    Program program = probe(ones(2, 2), 8, 1, 1).program;
    change(program.populations[0], program.projections[0]);
    return error_of([&] { target().check(program); });
  };
  EXPECT_EQ(refusal([](auto&, auto&) {}), "no error");
  EXPECT_THAT(refusal([](auto& p, auto&) { p.clearing = Clearing{}; }), HasSubstr("cleared"));
  EXPECT_THAT(refusal([](auto& p, auto&) { p.drive_shift = 1; }), HasSubstr("a shifted drive"));
  EXPECT_THAT(refusal([](auto& p, auto&) { p.current = Stage{}; }), HasSubstr("15 bits"));
  EXPECT_THAT(refusal([](auto& p, auto&) { p.voltage.rounding = Rounding::nearest; }),
              HasSubstr("toward zero"));
  EXPECT_THAT(refusal([](auto&, auto& q) { q.delay_steps = 0; }), HasSubstr("1 to 255, not 0"));
  EXPECT_THAT(refusal([](auto&, auto& q) { q.delay_steps = 256; }), HasSubstr("not 256"));
  EXPECT_THAT(refusal([](auto&, auto& q) { q.weight_bits = 1; }), HasSubstr("2 to 16"));
  EXPECT_THAT(refusal([](auto&, auto& q) { stored_values(q.weights)[0] = 128; }),
              HasSubstr("-128 to 127, not 128"));
}

}  // namespace
}  // namespace lifc::spinnaker2
