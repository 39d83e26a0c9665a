// Feeds one sample to a compiled program: first all at once, then a step at a time.
//
//   classify DIR < SAMPLE
//
// SAMPLE holds the input's values as text, in the model's units.

#include <lifc/lifc.h>
#include <stdio.h>
#include <stdlib.h>

static void check(lifc_status status) {
  if (status == LIFC_OK) return;
  fprintf(stderr, "error: %s\n  help: %s\n", lifc_error_message(), lifc_error_help());
  exit((int)status);
}

static float* zeros(size_t count) {
  float* values = calloc(count, sizeof(float));
  if (values == NULL) abort();
  return values;
}

static float* read_sample(size_t count) {
  float* values = zeros(count);
  for (size_t i = 0; i < count; ++i) {
    if (scanf("%f", &values[i]) == 1) continue;
    fprintf(stderr, "error: the sample has %zu numbers, and the program takes %zu\n", i, count);
    exit(LIFC_BAD_INPUT);
  }
  return values;
}

static void print(const char* label, const float* values, size_t count) {
  printf("%s:", label);
  for (size_t i = 0; i < count; ++i) printf(" %g", values[i]);
  printf("\n");
}

static void run(const lifc_program* program, const float* sample) {
  const size_t shape[] = {1, lifc_program_input_size(program)};
  const lifc_array input = {.data = sample, .type = LIFC_FLOAT32, .rank = 2, .shape = shape};
  lifc_result* result = NULL;
  check(lifc_run(program, &input, NULL, &result));
  print("run", lifc_result_output(result)->data, lifc_program_output_size(program));
  lifc_result_free(result);
}

static void step(const lifc_program* program, const float* sample) {
  lifc_stepper* stepper = NULL;
  check(lifc_stepper_create(program, NULL, &stepper));
  const size_t size = lifc_stepper_output_size(stepper);
  float* spikes = zeros(size);
  float* counts = zeros(size);
  for (size_t t = 0; t < lifc_program_steps(program); ++t) {
    // A closed loop would choose the next input from these spikes.
    check(lifc_step(stepper, sample, lifc_program_input_size(program), spikes, size));
    for (size_t i = 0; i < size; ++i) counts[i] += spikes[i];
  }
  print("stepped", counts, size);
  free(counts);
  free(spikes);
  lifc_stepper_free(stepper);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: classify DIR < SAMPLE\n");
    return LIFC_BAD_INPUT;
  }
  lifc_program* program = NULL;
  check(lifc_load(argv[1], &program));
  float* sample = read_sample(lifc_program_input_size(program));
  run(program, sample);
  step(program, sample);
  free(sample);
  lifc_program_free(program);
  return 0;
}
