// Under the sanitizers, these also show that the C API leaks nothing, on failure either.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <thread>
#include <vector>

#include "compiler/capi/include/lifc/lifc.h"
#include "runtime/base/files.h"
#include "runtime/base/random.h"
#include "tests/support/paths.h"

namespace lifc {
namespace {

using ::testing::HasSubstr;

using Options = std::unique_ptr<lifc_options, decltype(&lifc_options_free)>;

Options options_of(const std::vector<std::pair<const char*, const char*>>& values) {
  lifc_options* options = nullptr;
  EXPECT_EQ(lifc_options_create(&options), LIFC_OK);
  for (const auto& [name, value] : values)
    EXPECT_EQ(lifc_options_set(options, name, value), LIFC_OK);
  return {options, lifc_options_free};
}

/// Takes the outputs of a result, and frees it.
std::vector<float> take_outputs(lifc_result* result) {
  std::vector<float> values;
  if (const lifc_array* output = lifc_result_output(result)) {
    std::size_t size = 1;
    for (std::size_t axis = 0; axis < output->rank; ++axis) size *= output->shape[axis];
    values.assign(static_cast<const float*>(output->data),
                  static_cast<const float*>(output->data) + size);
  }
  lifc_result_free(result);
  return values;
}

std::vector<float> run(const lifc_program* program, const lifc_array& input,
                       const lifc_options* options = nullptr) {
  lifc_result* result = nullptr;
  EXPECT_EQ(lifc_run(program, &input, options, &result), LIFC_OK) << lifc_error_message();
  return take_outputs(result);
}

/// The recurrent example, with random images as sequences of rows.
class CApi : public ::testing::Test {
 protected:
  static constexpr std::size_t samples = 5;
  static constexpr std::size_t steps = 28;
  static constexpr std::size_t width = 28;
  static constexpr std::size_t classes = 10;

  void SetUp() override {
    Random random(1);
    for (float& value : values) value = static_cast<float>(random.real(0, 1));
    const Options options =
        options_of({{"from", "snntorch"}, {"target", "spinnaker2"}, {"plain-rounding", nullptr}});
    ASSERT_EQ(lifc_options_set_array(options.get(), "calibrate", &input), LIFC_OK);
    ASSERT_EQ(lifc_compile(model.c_str(), options.get(), &program, nullptr), LIFC_OK)
        << lifc_error_message();
  }
  void TearDown() override { lifc_program_free(program); }

  std::filesystem::path model = testing::source_dir() / "models/examples/recurrent.nir";
  std::vector<float> values = std::vector<float>(samples * steps * width);
  std::array<std::size_t, 3> shape{samples, steps, width};
  lifc_array input{values.data(), LIFC_FLOAT32, shape.size(), shape.data()};
  lifc_program* program = nullptr;
};

TEST_F(CApi, GivesTheSameOutputsByEveryRoute) {
  EXPECT_STREQ(lifc_program_target(program), "spinnaker2");
  EXPECT_EQ(lifc_program_steps(program), steps);
  EXPECT_EQ(lifc_program_input_size(program), width);
  EXPECT_EQ(lifc_program_output_size(program), classes);
  const std::vector<float> expected =
      run(program, input, options_of({{"engine", "reference"}}).get());
  ASSERT_EQ(expected.size(), samples * classes);
  ASSERT_GT(std::ranges::max(expected), 0);
  EXPECT_EQ(run(program, input), expected);

  const std::vector<double> wide(values.begin(), values.end());
  EXPECT_EQ(run(program, {wide.data(), LIFC_FLOAT64, shape.size(), shape.data()}), expected);

  lifc_result* deployed = nullptr;
  ASSERT_EQ(lifc_deploy(program, "host", &input, nullptr, &deployed), LIFC_OK)
      << lifc_error_message();
  EXPECT_EQ(take_outputs(deployed), expected);

  const TemporaryDirectory folder;
  ASSERT_EQ(lifc_save(program, folder.path().c_str()), LIFC_OK) << lifc_error_message();
  lifc_program* loaded = nullptr;
  ASSERT_EQ(lifc_load(folder.path().c_str(), &loaded), LIFC_OK) << lifc_error_message();
  std::size_t count = 0;
  const lifc_file* files = lifc_program_files(loaded, &count);
  lifc_program* copy = nullptr;
  ASSERT_EQ(lifc_load_files(files, count, &copy), LIFC_OK) << lifc_error_message();
  lifc_program_free(loaded);
  EXPECT_EQ(run(copy, input), expected);
  lifc_program_free(copy);
}

TEST_F(CApi, StepsThroughTheRasterAndOutlivesItsProgram) {
  const std::vector<float> raster = run(program, input, options_of({{"decode", "none"}}).get());
  lifc_stepper* stepper = nullptr;
  ASSERT_EQ(lifc_stepper_create(program, nullptr, &stepper), LIFC_OK);
  lifc_program_free(std::exchange(program, nullptr));
  ASSERT_EQ(lifc_stepper_output_size(stepper), classes);
  std::vector<float> stepped(raster.size());
  const std::vector<float> wild(width, 300);
  for (std::size_t row = 0; row < samples * steps; ++row) {
    float* output = &stepped[row * classes];
    if (row % steps == 0) lifc_stepper_reset(stepper);
    EXPECT_EQ(lifc_step(stepper, wild.data(), width, output, classes), LIFC_BAD_INPUT);
    EXPECT_EQ(lifc_step(stepper, values.data(), width - 1, output, classes), LIFC_BAD_INPUT);
    EXPECT_EQ(lifc_step(stepper, values.data(), width, output, classes + 1), LIFC_BAD_INPUT);
    EXPECT_EQ(lifc_step(stepper, &values[row * width], width, output, classes), LIFC_OK);
  }
  EXPECT_EQ(stepped, raster);
  EXPECT_EQ(lifc_stepper_altered_inputs(stepper), 0);
  EXPECT_EQ(lifc_stepper_overflows(stepper), 0);
  values[0] = 1.5;
  EXPECT_EQ(lifc_step(stepper, values.data(), width, stepped.data(), classes), LIFC_OK);
  EXPECT_EQ(lifc_stepper_altered_inputs(stepper), 1);
  lifc_stepper_free(stepper);
}

TEST_F(CApi, VerifiesAndReportsAChangedTable) {
  const std::array<std::int64_t, samples> classes_of{0, 1, 2, 3, 4};
  const lifc_array labels{classes_of.data(), LIFC_INT64, 1, shape.data()};
  lifc_result* result = nullptr;
  ASSERT_EQ(lifc_verify(program, &input, &labels, options_of({{"device", "host"}}).get(), &result),
            LIFC_OK);
  EXPECT_THAT(lifc_result_json(result), HasSubstr("\"fixed_accuracy\""));
  EXPECT_THAT(lifc_result_text(result), HasSubstr("host equals the reference"));
  EXPECT_EQ(lifc_result_output(result), nullptr);
  lifc_result_free(result);

  std::size_t count = 0;
  const lifc_file* listed = lifc_program_files(program, &count);
  std::vector files(listed, listed + count);
  const auto table = std::ranges::find_if(
      files, [](const lifc_file& file) { return std::string_view(file.path).ends_with(".bin"); });
  ASSERT_NE(table, files.end());
  const std::string longer = std::string(static_cast<const char*>(table->bytes), table->size) + "x";
  *table = {table->path, longer.data(), longer.size()};
  lifc_program* changed = nullptr;
  ASSERT_EQ(lifc_load_files(files.data(), count, &changed), LIFC_OK);
  EXPECT_EQ(lifc_verify(changed, &input, nullptr, nullptr, &result), LIFC_CHECK_FAILED);
  EXPECT_THAT(lifc_result_text(result), HasSubstr(table->path));
  lifc_result_free(result);
  lifc_program_free(changed);

  table->path = "../outside";
  EXPECT_EQ(lifc_load_files(files.data(), count, &changed), LIFC_BAD_INPUT);
  EXPECT_THAT(lifc_error_message(), HasSubstr("does not list '../outside'"));
  EXPECT_EQ(changed, nullptr);
}

TEST_F(CApi, TurnsEveryFaultIntoAStatusAndAMessage) {
  lifc_result* result = nullptr;
  const auto refuses = [&](lifc_status status, const char* words,
                           lifc_status expected = LIFC_BAD_INPUT) {
    EXPECT_EQ(status, expected) << words;
    EXPECT_THAT(std::string(lifc_error_message()) + " " + lifc_error_help(), HasSubstr(words));
    EXPECT_EQ(result, nullptr);
  };
  const auto run_with = [&](const char* name, const char* value) {
    return lifc_run(program, &input, options_of({{name, value}}).get(), &result);
  };
  refuses(lifc_run(nullptr, &input, nullptr, &result), "program is NULL");
  refuses(lifc_run(program, &input, nullptr, nullptr), "result is NULL");
  refuses(lifc_run(program, nullptr, nullptr, &result), "needs --input");
  refuses(run_with("treads", "1"), "did you mean --threads?");
  refuses(run_with("threads", nullptr), "--threads needs a value");
  refuses(run_with("input", "x.npy"), "--input is given twice");
  refuses(lifc_verify(program, &input, nullptr, options_of({{"explain", "0"}}).get(), &result),
          "takes no value");
  refuses(lifc_deploy(program, "serial:no-such-port", &input, nullptr, &result), "no-such-port",
          LIFC_DEVICE_FAILED);
  refuses(lifc_command("analyze", nullptr, nullptr, &result), "choose one of bound");
  refuses(lifc_program_command(program, "nonsense", nullptr, &result), "unknown command");

  const std::array<std::size_t, 2> huge{~std::size_t{0} / 2, 4};
  const std::vector<std::pair<lifc_array, const char*>> malformed{
      {{nullptr, LIFC_FLOAT32, 3, shape.data()}, "data is NULL"},
      {{values.data(), LIFC_FLOAT32, 3, nullptr}, "shape is NULL"},
      {{values.data(), static_cast<lifc_type>(7), 3, shape.data()}, "unknown type 7"},
      {{values.data(), LIFC_FLOAT32, 99, shape.data()}, "99 axes"},
      {{values.data(), LIFC_FLOAT32, 2, huge.data()}, "impossible shape"},
      {{values.data(), LIFC_FLOAT32, 0, nullptr}, "has the shape []"}};
  for (const auto& [array, words] : malformed)
    refuses(lifc_run(program, &array, nullptr, &result), words);

  lifc_program* other = program;
  refuses(lifc_load("no-such-directory", &other), "'no-such-directory' does not exist");
  EXPECT_EQ(other, nullptr);
  refuses(lifc_load_files(nullptr, 0, &other), "no program.lifc");
  refuses(lifc_compile(model.c_str(), nullptr, &other, &result), "needs --target");
  lifc_stepper* stepper = nullptr;
  refuses(lifc_stepper_create(program, "nobody", &stepper), "no neuron node 'nobody'");

  std::jthread([] { EXPECT_STREQ(lifc_error_message(), ""); }).join();
}

TEST_F(CApi, InterruptsOnlyTheThreadThatAsks) {
  const std::vector<float> expected = run(program, input);
  int calls = 0;
  lifc_set_interrupt_check([](void* count) { return ++*static_cast<int*>(count); }, &calls);
  lifc_result* result = nullptr;
  EXPECT_EQ(lifc_run(program, &input, options_of({{"threads", "1"}}).get(), &result),
            LIFC_INTERRUPTED);
  EXPECT_EQ(lifc_verify(program, &input, nullptr, nullptr, &result), LIFC_INTERRUPTED);
  EXPECT_EQ(result, nullptr);
  std::jthread([&] { EXPECT_EQ(run(program, input), expected); }).join();
  EXPECT_EQ(calls, 2);
  lifc_set_interrupt_check(nullptr, nullptr);
  EXPECT_EQ(run(program, input), expected);
}

}  // namespace
}  // namespace lifc
