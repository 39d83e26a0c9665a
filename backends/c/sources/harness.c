// Runs exported code for lifc's devices `c` and `c-qemu`, in a folder of its own.
//
//   job.bin     samples, steps, whether a sample is one step that repeats, and for each population
//               whether to record its messages, voltages and currents (bits 0 to 2)
//   levels.bin  the input
//   record.bin  for each step and population, what is recorded
//   spent.bin   the instructions, in 64 bits

#include <stdint.h>

struct LifcEvent;
static void observe(uint32_t population, const struct LifcEvent* events, uint32_t count);
static int is_observed;
#define LIFC_OBSERVE(population, events, count) \
  if (is_observed) observe(population, events, count)

#include "model.c"  // NOLINT(bugprone-suspicious-include)

#ifdef __arm__
// QEMU's mps2-an386, with the host's files through Arm semihosting.
typedef uint32_t File;

static uint32_t semihost(uint32_t operation, const void* argument) {
  register uint32_t first __asm__("r0") = operation;
  register const void* second __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(first) : "r"(second) : "memory");
  return first;
}

static File open_file(const char* name, int writes) {
  uintptr_t block[] = {(uintptr_t)name, writes ? 5 : 1, 0};
  while (name[block[2]] != 0) ++block[2];
  return semihost(0x01, block);
}

static int move(File file, void* bytes, uint32_t size, int writes) {
  const uintptr_t block[] = {file, (uintptr_t)bytes, size};
  return semihost(writes ? 0x05 : 0x06, block) == 0;
}

static void say(const char* line) { semihost(0x04, line); }

/// The first timer counts down once in 40 instructions.
static volatile uint32_t* const timer = (volatile uint32_t*)0x40000000;
static uint32_t instructions(void) { return ~timer[1] * 40; }
enum { counts_instructions = 1 };

int main(void);
extern uint32_t stack_top[];

static void fail(void) { semihost(0x18, (const void*)0x20023); }

void on_reset(void) {
  timer[2] = timer[1] = UINT32_MAX;
  timer[0] = 1;
  if (main() == 0) semihost(0x18, (const void*)0x20026);
  fail();
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {on_reset, fail, fail}};
#else
#include <stdio.h>
typedef FILE* File;

static File open_file(const char* name, int writes) { return fopen(name, writes ? "wb" : "rb"); }

static int move(File file, void* bytes, uint32_t size, int writes) {
  return file && (writes ? fwrite(bytes, 1, size, file) : fread(bytes, 1, size, file)) == size;
}

static void say(const char* line) { fputs(line, stderr); }
static uint32_t instructions(void) { return 0; }
enum { counts_instructions = 0 };
#endif

enum { populations = sizeof lifc_senders / sizeof *lifc_senders, job_words = 3 };

static uint32_t job[job_words + populations];
static File record;
static int is_sound = 1;
/// The second is counted, and nothing looks at it.
static model_state observed, counted;
static int32_t row[sizeof observed.words / 8];

static void write_words(void* words, uint32_t count) {
  is_sound &= move(record, words, 4 * count, 1);
}

static void observe(uint32_t population, const struct LifcEvent* events, uint32_t count) {
  const struct LifcSender* sender = lifc_senders + lifc_model.inputs + population;
  const uint32_t watch = job[job_words + population];
  if (watch & 1) {
    for (uint32_t i = 0; i < sender->size; ++i) row[i] = 0;
    for (uint32_t e = 0; e < count; ++e) row[events[e].neuron] = events[e].value;
    write_words(row, sender->size);
  }
  for (uint32_t bit = 2; bit <= 4; bit *= 2) {
    for (uint32_t k = 0; (watch & bit) && k < sender->layers; ++k) {
      const struct LifcPlacedLayer* placed = lifc_model.layers + sender->first_layer + k;
      const struct LifcLayer* layer = lifc_layer_of(placed);
      const uint32_t at = bit == 2 ? layer->voltages_at : layer->currents_at;
      write_words(observed.words + placed->state_at + at / 4, layer->neurons);
    }
  }
}

int main(void) {
  static int32_t wide[MODEL_INPUTS], output[MODEL_OUTPUT_LEVELS];
  static model_level levels[MODEL_INPUTS];
  is_sound = move(open_file("job.bin", 0), job, 4 * (job_words + lifc_model.populations), 0);
  const File input = open_file("levels.bin", 0);  // NOLINT(misc-misplaced-const)
  record = open_file("record.bin", 1);
  uint64_t spent = 0;
  for (uint32_t sample = 0; sample < job[0] && is_sound; ++sample) {
    model_state_reset(&observed);
    model_state_reset(&counted);
    for (uint32_t step = 0; step < job[1] && is_sound; ++step) {
      const int repeats = job[2] && step > 0;
      if (!repeats) is_sound &= move(input, wide, sizeof wide, 0);
      for (uint32_t i = 0; !repeats && i < MODEL_INPUTS; ++i) levels[i] = (model_level)wide[i];
      const model_level* given = repeats && MODEL_HOLDS_INPUT ? 0 : levels;
      is_observed = 1;
      model_state_step_levels(&observed, given, output);
      is_observed = 0;
      const uint32_t before = instructions();
      if (counts_instructions) model_state_step_levels(&counted, given, output);
      spent += instructions() - before;
      if (step % 64 == 63) say("running\n");
    }
    say("sample\n");
  }
  return is_sound && move(open_file("spent.bin", 1), &spent, sizeof spent, 1) ? 0 : 1;
}
