#include "compiler/capi/guard.h"
#include "compiler/capi/handles.h"
#include "compiler/evaluate/step_runner.h"

using namespace lifc::capi;

struct lifc_stepper {  // NOLINT(readability-identifier-naming): the C header names it.
  std::shared_ptr<const lifc::Compiled> loaded;
  lifc::StepRunner runner;
};

lifc_status lifc_stepper_create(const lifc_program* program, const char* node,
                                lifc_stepper** stepper) {
  clear(stepper);
  return guarded_long([&] {
    lifc_stepper*& made = *required(stepper, "stepper");
    const auto& loaded = required(program, "program")->compiled;
    lifc::StepRunner runner(loaded->file(), *loaded->engine(),
                            node != nullptr ? std::optional<std::string>(node) : std::nullopt);
    made =
        new lifc_stepper{loaded, std::move(runner)};  // NOLINT(*-exception-at-new): it is guarded.
  });
}

lifc_status lifc_step(lifc_stepper* stepper, const float* input, size_t input_size, float* output,
                      size_t output_size) {
  return guarded([&] {
    required(stepper, "stepper")
        ->runner.step({required(input, "input"), input_size},
                      {required(output, "output"), output_size});
  });
}

void lifc_stepper_reset(lifc_stepper* stepper) {
  if (stepper != nullptr) stepper->runner.reset();
}

size_t lifc_stepper_output_size(const lifc_stepper* stepper) {
  return stepper != nullptr ? stepper->runner.output_size() : 0;
}

uint64_t lifc_stepper_overflows(const lifc_stepper* stepper) {
  return stepper != nullptr ? stepper->runner.overflows() : 0;
}

uint64_t lifc_stepper_altered_inputs(const lifc_stepper* stepper) {
  return stepper != nullptr ? stepper->runner.altered_inputs() : 0;
}

void lifc_stepper_free(lifc_stepper* stepper) { delete stepper; }
