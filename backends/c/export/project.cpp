#include "backends/c/export/project.h"

#include <fmt/format.h>

#include <iterator>

#include "backends/c/export/code.h"

namespace lifc::c {
namespace {

constexpr const char* test =
    R"(// Replays recorded input, and requires exactly the outputs that lifc computed for it.

#include <stdio.h>

#include "../{n}.h"

enum {{ samples = {samples}, steps = {steps}, input_steps = {input_steps} }};

static const float inputs[] = {{{inputs}
}};

static const float outputs[] = {{{outputs}
}};

int main(void) {{
  float found[{N}_OUTPUTS];
  const float* wanted = outputs;
  long wrong = 0;
  for (long sample = 0; sample < samples; ++sample) {{
    {n}_reset();
    for (long step = 0; step < steps; ++step) {{
      {n}_step(inputs + (sample * input_steps + step % input_steps) * {N}_INPUTS, found);
      for (long i = 0; i < {N}_OUTPUTS; ++i) wrong += found[i] != *wanted++;
    }}
  }}
  printf("%ld of %ld values differ\n", wrong, (long)(wanted - outputs));
  return wrong != 0;
}}
)";

constexpr const char* cmake = R"(cmake_minimum_required(VERSION 3.13)
project({n}_network C)

add_library({n}_network STATIC {n}.c)
target_include_directories({n}_network PUBLIC ${{CMAKE_CURRENT_SOURCE_DIR}})
target_compile_features({n}_network PUBLIC c_std_11)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
  enable_testing()
  add_executable(test_{n} test/test_{n}.c)
  target_link_libraries(test_{n} PRIVATE {n}_network)
  add_test(NAME test_{n} COMMAND test_{n})
endif()
)";

constexpr const char* readme = R"(# {n}

A spiking network of {neurons} neurons in fixed point, exported by lifc. Add `{n}.c` to your build, or
this folder with CMake's `add_subdirectory`. It is C11, and needs no heap and no C library.

```c
#include "{n}.h"

float input[{N}_INPUTS], output[{N}_OUTPUTS];
{n}_reset();
{n}_step(input, output);
```

{length}

`{n}.h` also has calls in integers, for a core without an FPU, and calls on a state of your own. Its
float calls do not survive `-ffast-math`.

| Needs | |
|---|--:|
| Flash | {flash} |
| RAM for each instance | {ram} bytes |
| Stack | about 1 KiB |
| Instructions per step | {instructions} |

{method}

To check your compiler against lifc's recorded outputs:

```sh
cmake -B build && cmake --build build && ctest --test-dir build
```
)";

std::string floats_text(const std::vector<float>& values) {
  std::string text;
  for (std::size_t k = 0; k < values.size(); ++k) {
    text += k % 8 == 0 ? "\n    " : " ";
    text += values[k] == 0 ? "0," : fmt::format("{:a}F,", values[k]);
  }
  return text;
}

}  // namespace

std::vector<EmittedFile> project_files(const Plan& plan, const Replay& replay,
                                       const std::optional<Figures>& figures) {
  using fmt::arg;
  const std::string& name = plan.options.name;
  const auto filled = [&](const char* text, const auto&... more) {
    return fmt::format(fmt::runtime(text), arg("n", name), arg("N", macro_prefix(plan)), more...);
  };
  const Samples<float>& input = replay.input;
  const std::optional<std::size_t> steps = plan.program.steps;
  return {
      {name + ".h", header_text(plan)},
      {name + ".c", source_text(plan)},
      {"CMakeLists.txt", filled(cmake)},
      {"test/test_" + name + ".c",
       filled(test, arg("samples", input.count), arg("steps", input.steps),
              arg("input_steps", input.constant ? 1 : input.steps),
              arg("inputs", floats_text(input.values)),
              arg("outputs", floats_text(replay.output.values)))},
      {"README.md",
       filled(readme, arg("neurons", neuron_count(plan.program)),
              arg("length", steps ? fmt::format("A sample takes {} steps, and its scales hold for "
                                                "so many: reset before each. For a\n"
                                                "stream, compile the model as continuous.",
                                                *steps)
                                  : "The program is continuous: reset once, and step for ever."),
              arg("flash",
                  figures ? fmt::format("{} bytes", figures->flash_bytes)
                          : fmt::format("{} bytes of tables, and the code", plan.table_bytes())),
              arg("ram", 4 * plan.state_words),
              arg("instructions",
                  figures ? fmt::format("{:.0f}", figures->instructions_per_step) : "not measured"),
              arg("method",
                  figures ? "Flash and instructions are those of a Cortex-M4 with gcc -O2. QEMU "
                            "counted the integer calls on\n"
                            "the test's input. Instructions are not cycles, and no board was used."
                          : "To measure them, export again where 'lifc devices' shows c-qemu as "
                            "ready."))}};
}

}  // namespace lifc::c
