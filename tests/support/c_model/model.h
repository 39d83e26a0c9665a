#pragma once

// The declarations of an export, against which the code that includes one is linted.

#include <stdint.h>

#define MODEL_INPUTS 2
#define MODEL_OUTPUTS 2
#define MODEL_OUTPUT_LEVELS 2
#define MODEL_STEPS 2
#define MODEL_HOLDS_INPUT 1

typedef struct {
  uint32_t words[64];
} model_state;
typedef int16_t model_level;

void model_reset(void);
void model_state_reset(model_state* state);
void model_step(const float* input, float* output);
void model_state_step_levels(model_state* state, const model_level* input, int32_t* output);
