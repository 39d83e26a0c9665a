#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "backends/c/export/code.h"

namespace lifc::c {
namespace {

constexpr const char* layout =
    R"(// A spiking network in fixed point, exported by lifc. README.md describes it.

#ifndef {N}_H_INCLUDED
#define {N}_H_INCLUDED

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

// The values in one step of input and of output.
{parts}#define {N}_INPUTS {inputs}
#define {N}_OUTPUTS {outputs}

// The steps of a sample, after which to reset. 0 if the program is continuous.
#define {N}_STEPS {steps}

// If 1, a null input repeats the last step's, which saves comparing or summing it.
#define {N}_HOLDS_INPUT {holds}

// All that one instance remembers, and its room to work in.
typedef struct {{
  uint32_t words[{words}];
}} {n}_state;

// Sets the initial state. Call it before the first step.
void {n}_reset(void);
void {n}_state_reset({n}_state* state);

// Takes a step, and gives its row of `lifc run --decode none`. Input beyond its range is clipped.
void {n}_step(const float* input, float* output);
void {n}_state_step({n}_state* state, const float* input, float* output);

// The same in integers. An input's level is its value times its scale, rounded. An output's value
// is its level times its scale, plus its offset; no votes are taken. A list has one entry for all
// values, or one for each.
typedef {level} {n}_level;
#define {N}_OUTPUT_LEVELS {levels}
#define {N}_INPUT_SCALES {{{input_scales}}}
#define {N}_INPUT_MINIMA {{{minima}}}
#define {N}_INPUT_MAXIMA {{{maxima}}}
#define {N}_OUTPUT_SCALES {{{output_scales}}}
#define {N}_OUTPUT_OFFSETS {{{output_offsets}}}
void {n}_step_levels(const {n}_level* input, int32_t* output);
void {n}_state_step_levels({n}_state* state, const {n}_level* input, int32_t* output);

#ifdef __cplusplus
}}
#endif

#endif
)";

std::string list_text(std::vector<double> values) {
  if (std::ranges::min(values) == std::ranges::max(values)) values.resize(1);
  std::string text;
  for (std::size_t k = 0; k < values.size(); ++k)
    text += fmt::format("{}{}", k == 0 ? "" : k % 4 == 0 ? ", \\\n  " : ", ", values[k]);
  return text;
}

}  // namespace

std::string macro_prefix(const Plan& plan) {
  std::string upper = plan.options.name;
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  return upper;
}

std::string header_text(const Plan& plan) {
  const Program& program = plan.program;
  std::string parts;
  std::vector<double> scales;
  std::vector<double> minima;
  std::vector<double> maxima;
  for (const Input& input : program.inputs) {
    parts += fmt::format("//   input from {}: '{}', [{}]\n", scales.size(),
                         as_plain_text(input.name), fmt::join(input.shape, ", "));
    for (std::size_t j = 0; j < input.size(); ++j) scales.push_back(input.scale_of(j));
    minima.resize(scales.size(), input.min);
    maxima.resize(scales.size(), input.max);
  }
  std::vector<double> gains;
  std::vector<double> offsets;
  std::size_t values = 0;
  for (const Output& output : plan.options.outputs) {
    const Tap& tap = plan.tap_of(output);
    parts += fmt::format("//   output from {}: the {} of '{}'\n", values,
                         tap.spiking ? "spikes" : "potentials", as_plain_text(tap.name));
    values += output.classes.value_or(tap.size);
    const std::size_t first = gains.size();
    gains.resize(first + tap.size, 1);
    offsets.resize(gains.size());
    for (const TapPart& part : tap.parts) {
      for (std::size_t i = 0; i < part.positions.size() && !tap.spiking; ++i) {
        gains[first + part.positions[i]] = part.gain[i];
        offsets[first + part.positions[i]] += part.offset[i];
      }
    }
  }
  const bool is_short =
      std::ranges::min(minima) >= INT16_MIN && std::ranges::max(maxima) <= INT16_MAX;
  using fmt::arg;
  return fmt::format(
      fmt::runtime(layout), arg("n", plan.options.name), arg("N", macro_prefix(plan)),
      arg("parts", parts), arg("inputs", program.input_size()), arg("outputs", values),
      arg("steps", program.steps.value_or(0)), arg("holds", plan.holds_input ? 1 : 0),
      arg("words", plan.state_words), arg("level", is_short ? "int16_t" : "int32_t"),
      arg("levels", gains.size()), arg("input_scales", list_text(scales)),
      arg("minima", list_text(minima)), arg("maxima", list_text(maxima)),
      arg("output_scales", list_text(gains)), arg("output_offsets", list_text(offsets)));
}

}  // namespace lifc::c
