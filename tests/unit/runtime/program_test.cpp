#include <gmock/gmock.h>

#include <functional>

#include "runtime/base/files.h"
#include "runtime/base/option.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "runtime/program/dump.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "runtime/schema/program_file.h"
#include "runtime/trace/decode.h"
#include "tests/support/errors.h"
#include "tests/support/random_program.h"

namespace lifc {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using Integers = std::vector<std::int32_t>;

/// One neuron without leak, with a threshold of 10, that receives the input as it is.
Program one_neuron(Reset reset, Comparison comparison, std::size_t steps) {
  return {.steps = steps,
          .inputs = {{.shape = {1}, .min = -100, .max = 100}},
          .populations = {{.name = "cell",
                           .size = 1,
                           .voltage = {.keep = {4096}, .initial = {0}},
                           .voltage_bias = {0},
                           .firing = Firing{{10}, comparison, reset, {-2}}}},
          .projections = {{.name = "wire", .weights = diagonal(std::vector<std::int16_t>{1})}},
          .taps = {whole_tap("cell", 0, 1, true)},
          .outputs = {{}}};
}

Trace run(const Program& program, const Integers& input) {
  validate(program);
  return run_reference(program, {1, input.size(), 1, false, input}, record_everything(1));
}

ProgramFile stored(Program program) {
  ProgramFile file{.target = "chip",
                   .program = std::move(program),
                   .notes = {"a \xff note"},
                   .id = "id",
                   .files = {{"chip/table", 7, true}},
                   .dt = 1e-4};
  for (std::size_t p = 0; p < file.program.populations.size(); ++p) {
    file.mapping.cores.push_back({0, p, p, 0, file.program.populations[p].size, 3, 5});
  }
  return file;
}

TEST(Reference, FollowsEachResetRule) {
  const auto voltages = [](Reset reset) {
    return run(one_neuron(reset, Comparison::gt, 4), {25, 0, 0, 6})[0].voltages.values;
  };
  const auto spikes = [](Reset reset) {
    return run(one_neuron(reset, Comparison::gt, 4), {25, 0, 0, 6})[0].messages.values;
  };
  EXPECT_THAT(voltages(Reset::subtract), ElementsAre(15, 5, 5, 1));
  EXPECT_THAT(spikes(Reset::subtract), ElementsAre(1, 1, 0, 1));
  EXPECT_THAT(voltages(Reset::subtract_delayed), ElementsAre(25, 15, 5, 11));
  EXPECT_THAT(spikes(Reset::subtract_delayed), ElementsAre(1, 1, 0, 1));
  EXPECT_THAT(voltages(Reset::subtract_no_delay), ElementsAre(15, 15, 15, 11));
  EXPECT_THAT(spikes(Reset::subtract_no_delay), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(voltages(Reset::zero), ElementsAre(-2, -2, -2, 4));
  EXPECT_THAT(voltages(Reset::none), ElementsAre(25, 25, 25, 31));
}

TEST(Reference, BreaksTiesAndCountsSpikesAsTold) {
  EXPECT_THAT(run(one_neuron(Reset::subtract, Comparison::gt, 1), {10})[0].messages.values,
              ElementsAre(0));
  Program program = one_neuron(Reset::subtract, Comparison::ge, 2);
  EXPECT_THAT(run(program, {10, 35})[0].messages.values, ElementsAre(1, 1));
  program.populations[0].firing->message = Message::count;
  EXPECT_THAT(run(program, {10, 35})[0].messages.values, ElementsAre(1, 3));
}

TEST(Reference, RemovesLatencyAndStartsBiasesWithThePopulation) {
  Program program = one_neuron(Reset::none, Comparison::gt, 3);
  program.populations[0].start_step = 2;
  program.populations[0].biases = {{0, {100}}, {2, {1000}}};
  program.projections[0].delay_steps = 3;
  EXPECT_THAT(run(program, {1, 2, 4})[0].voltages.values, ElementsAre(100, 201, 1303));
}

TEST(Decode, GivesEachDecodersValue) {
  const Program program = one_neuron(Reset::subtract, Comparison::gt, 4);
  const Trace trace = run(program, {0, 11, 0, 11});
  const auto value = [&](Decoder decoder, const Trace& from) {
    return decode(program.taps[0], decoder, from).values;
  };
  EXPECT_THAT(value(Decoder::count, trace), ElementsAre(2));
  EXPECT_THAT(value(Decoder::rate, trace), ElementsAre(0.5));
  EXPECT_THAT(value(Decoder::first_spike, trace), ElementsAre(0.5));
  EXPECT_THAT(value(Decoder::first_spike, run(program, {0, 0, 0, 0})), ElementsAre(0.2F));
  EXPECT_THAT(value(Decoder::potential, trace), ElementsAre(4));
  EXPECT_THAT(value(Decoder::none, trace), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(predict({2, 1, 3, false, {1, 5, 5, -1, -2, -1}}), ElementsAre(1, 0));
}

TEST(Compare, NamesTheEarliestDifference) {
  const auto blank = blank_trace<std::int32_t>({.messages = true}, 2, 3, 4, false);
  const Trace expected{blank, blank};
  Trace actual = expected;
  EXPECT_EQ(compare(expected, actual).first, std::nullopt);
  actual[0].messages.at(1, 2)[0] = 1;
  actual[1].messages.at(1, 1)[3] = 1;
  EXPECT_EQ(compare(expected, actual).mismatches, 2U);
  EXPECT_EQ(compare(expected, actual).first, (Difference{1, 1, 1, 3, "spike", 0, 1}));
}

TEST(Validate, NamesEachFault) {
  const std::vector<std::pair<std::function<void(Program&)>, std::string>> faults{
      {[](Program& p) { p.steps = 0; }, "steps"},
      {[](Program& p) { p.populations[0].voltage.keep = {4097}; }, "'cell': a decay"},
      {[](Program& p) { p.populations[0].firing->threshold.clear(); }, "one value per neuron"},
      {[](Program& p) { p.populations[0].start_step = 1; }, "'wire': it arrives before"},
      {[](Program& p) { p.projections[0].source = 0; }, "later population"},
      {[](Program& p) { p.projections[0].target = 1; }, "missing population"},
      {[](Program& p) { std::get<1>(p.projections[0].weights).columns = {1}; }, "out of range"},
      {[](Program& p) {
         p.projections[0].weights = DenseWeights<std::int16_t>{1, 1};
       },
       "0 weights, not 1"},
      {[](Program& p) { p.taps[0].parts[0].positions = {1}; }, "position"},
      {[](Program& p) { p.taps[0].parts[0].variable = Variable::current; }, "missing current"},
      {[](Program& p) { p.outputs[0].tap = 1; }, "output"}};
  for (const auto& [damage, words] : faults) {
    Program program = one_neuron(Reset::zero, Comparison::gt, 2);
    damage(program);
    EXPECT_THAT(error_of([&] { parse_program_file(serialise(stored(program)), "'f'"); }),
                AllOf(HasSubstr("'f'"), HasSubstr(words)));
  }
}

TEST(ProgramFile, RoundTripsRandomPrograms) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const ProgramFile file = stored(testing::random_case(seed).program);
    ASSERT_TRUE(parse_program_file(serialise(file), "") == file) << "seed " << seed;
    EXPECT_THAT(dump(file.program), HasSubstr("population 0"));
  }
}

TEST(ProgramFile, NoticesAnyDamageAndOtherVersions) {
  ProgramFile file = stored(one_neuron(Reset::zero, Comparison::gt, 2));
  const std::string bytes = serialise(file);
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    std::string flipped = bytes;
    flipped[k] ^= 4;
    const char* words = k < 4 ? "not a lifc program" : k < 8 ? "format version" : "checksum";
    EXPECT_THAT(error_of([&] { parse_program_file(flipped, ""); }), HasSubstr(words));
    EXPECT_THAT(error_of([&] { parse_program_file(bytes.substr(0, k), ""); }),
                HasSubstr("damaged"));
  }
  file.files[0].path = "../outside";
  EXPECT_THAT(error_of([&] { parse_program_file(serialise(file), ""); }),
              HasSubstr("outside file"));
}

TEST(ProgramFile, ValidatesWhatPassesTheChecksum) {
  Random random(1);
  const std::string payload = serialise(stored(testing::random_case(0).program)).substr(12);
  std::size_t refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = payload;
    damaged[static_cast<std::size_t>(random.integer(0, std::ssize(payload) - 1))] =
        static_cast<char>(random.bits());
    refused += error_of([&] { dump(parse_program_file(seal(damaged), "").program); }) != "no error"
                   ? 1
                   : 0;
  }
  EXPECT_GT(refused, 200U);
}

TEST(InputQuantizer, RoundsClipsAndRefusesOtherUnits) {
  InputQuantizer quantizer({{.shape = {2}, .levels_per_unit = {4}, .min = 0, .max = 200}}, "'x'");
  EXPECT_THAT(quantizer.quantize({2, 1, 2, true, {0.125F, 0.375F, 30, 50}}).values,
              ElementsAre(0, 2, 120, 200));
  EXPECT_THAT(quantizer.warnings(), ElementsAre());
  EXPECT_THAT(quantizer.quantize({1, 1, 2, true, {-1, 60}}).values, ElementsAre(0, 200));
  EXPECT_THAT(quantizer.warnings(),
              ElementsAre(HasSubstr("2 of the 6 values in 'x' were clipped")));
  EXPECT_THAT(error_of([&] {
                quantizer.quantize({2, 1, 2, true, {0, 0, 0, 255}});
              }),
              AllOf(HasSubstr("sample 4 of 'x' holds 255"), HasSubstr("--input-scale")));
}

TEST(InputQuantizer, WarnsOfDataThatItsLevelsDoNotSuit) {
  InputQuantizer binary({{.shape = {1}}}, "'x'");
  binary.quantize({1, 1, 1, true, {0.4F}});
  EXPECT_THAT(binary.warnings(), ElementsAre(HasSubstr("rounded to the program's 2 input levels")));
  InputQuantizer pixels({{.shape = {1}, .max = 255}}, "'x'");
  pixels.quantize({1, 1, 1, true, {1}});
  EXPECT_THAT(pixels.warnings(), ElementsAre(HasSubstr(option("input-scale"))));
}

TEST(Text, KeepsUsersTextOnOneLine) {
  EXPECT_EQ(quote("a\nb\x1b[0m\\ é层\xff\xc2\x9b"), "'a\\nb\\x1b[0m\\\\ é层\\xff\\xc2\\x9b'");
}

TEST(StagedFile, LeavesTheOldFileUnlessCommitted) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "f", "old");
  StagedFile(folder.path() / "f").write("new");
  EXPECT_EQ(read_file(folder.path() / "f", 10), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_THAT(error_of([&] { write_file(folder.path(), ""); }), HasSubstr("not a regular file"));
}

}  // namespace
}  // namespace lifc
