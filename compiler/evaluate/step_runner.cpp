#include "compiler/evaluate/step_runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

Recording recording_for(const Tap& tap, const Program& program) {
  Recording recording(program.populations.size());
  watch_tap(tap, Decoder::none, recording);
  return recording;
}

const Tap& tap_named(const Program& program, const std::optional<std::string>& node) {
  const bool is_output = !node || std::ranges::count(program.outputs, *node, &Output::name) > 0;
  return is_output ? program.taps[find_output(program.outputs, node).tap]
                   : find_tap(program.taps, *node);
}

void check_size(const char* what, std::size_t given, std::size_t needed) {
  if (given == needed) return;
  throw Error(
      fmt::format("the {} has {}, but a step has {}", what, counted(given, "value"), needed),
      "pass one step of one sample");
}

/// A chip's clearing parts one sample from the next, which here is the job of a reset.
Stepper uncleared_stepper(const Program& program, const Engine& engine,
                          const Recording& recording) {
  const auto clears_once = [&](const Population& population) {
    return clears_only_between_samples(program, population);
  };
  if (std::ranges::none_of(program.populations, clears_once)) return {engine, recording};
  Program uncleared = program;
  for (Population& population : uncleared.populations) {
    if (clears_once(population)) drop_clearing(population);
  }
  return {Engine(uncleared), recording};
}

[[noreturn]] void refuse_more_steps(const Program& program, std::string_view reason) {
  throw Error(
      fmt::format("the program was compiled for {}, and {}", counted(program.most_steps(), "step"),
                  reason),
      fmt::format("reset the stepper after each sample, or compile with {}", option("continuous")));
}

}  // namespace

StepRunner::StepRunner(const ProgramFile& file, const Engine& engine,
                       const std::optional<std::string>& node)
    : program_(file.program),
      is_cut_(file.is_cut),
      tap_(tap_named(program_, node)),
      quantizer_(program_.inputs, "the step's input"),
      tally_(program_.inputs.size()),
      stepper_(uncleared_stepper(program_, engine, recording_for(tap_, program_))),
      levels_(program_.input_size()),
      row_(tap_.size) {}

void StepRunner::step(std::span<const float> input, std::span<float> output) {
  check_size("input", input.size(), levels_.size());
  check_size("output", output.size(), tap_.size);
  std::ranges::fill(tally_, InputQuantizer::Count{});
  quantizer_.quantize_part(input, {0, input.size()}, levels_.data(), tally_);
  const bool is_past_end = program_.steps && stepper_.steps_taken() >= *program_.steps;
  if (is_past_end && is_cut_)
    refuse_more_steps(program_, "lacks a part of the model that acts only later");
  const std::uint64_t earlier = is_past_end ? overflows() : 0;
  stepper_.step(levels_);
  if (is_past_end && overflows() > earlier)
    refuse_more_steps(program_, "a neuron has now outgrown the range that those need");
  for (const auto& count : tally_) altered_inputs_ += count.clipped + count.between_levels;
  std::ranges::fill(row_, 0.0);
  for (const TapPart& part : tap_.parts) {
    const std::size_t p = part.population;
    const auto states =
        part.variable == Variable::voltage ? stepper_.voltages(p) : stepper_.currents(p);
    decode_step(part, tap_.spiking, stepper_.messages(p).data(), states.data(), row_.data());
  }
  std::ranges::transform(row_, output.begin(), [](double x) { return static_cast<float>(x); });
}

void StepRunner::reset() {
  stepper_.reset();
  altered_inputs_ = 0;
}

std::uint64_t StepRunner::overflows() const {
  std::uint64_t total = 0;
  for (std::size_t p = 0; p < program_.populations.size(); ++p) total += stepper_.overflows(p);
  return total;
}

}  // namespace lifc
