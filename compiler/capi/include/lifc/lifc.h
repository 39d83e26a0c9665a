// lifc's C API: compile, load, run, step, verify and deploy spiking networks.
//
// Status     A function that can fail returns a status. It then leaves a message and a remedy for
//            its thread, and sets the handles that it would have made to NULL. Nothing throws.
// Ownership  A function with a handle** argument makes a handle, which the caller passes to its
//            _free function. Those accept NULL. Handles may be freed in any order.
//            A pointer that a function returns belongs to the handle, and lives as long.
//            Arguments are only borrowed for the call, except the data of lifc_options_set_array.
// Threads    Several threads may use a handle at once where it is const.
// Text       Paths are the system's bytes. All other text is UTF-8.

#ifndef LIFC_LIFC_H
#define LIFC_LIFC_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The first four are also the exit statuses of the command line.
typedef enum lifc_status {
  LIFC_OK = 0,
  /// A mismatch, a silent or ruined program, or a loss above max-drop.
  LIFC_CHECK_FAILED = 1,
  /// Bad usage, bad input, or a model that does not fit the target.
  LIFC_BAD_INPUT = 2,
  /// The device is missing, failed or timed out.
  LIFC_DEVICE_FAILED = 3,
  LIFC_INTERRUPTED = 4,
  LIFC_OUT_OF_MEMORY = 5,
  LIFC_INTERNAL_ERROR = 6,
} lifc_status;

const char* lifc_version(void);

/// What this thread's latest failure was, and what to do about it. Valid until the next failure.
const char* lifc_error_message(void);
const char* lifc_error_help(void);
/// The name of the first option that the message mentions, or "".
const char* lifc_error_option(void);

/// Messages write options as the command line does. After this call they use Python's keywords.
void lifc_spell_options_as_keywords(void);

/// This thread's later calls ask `should_stop` about 20 times a second, on this thread. If it
/// returns other than 0, the call cleans up and gives LIFC_INTERRUPTED. NULL removes it.
void lifc_set_interrupt_check(int (*should_stop)(void* context), void* context);

// Arrays

typedef enum lifc_type {
  LIFC_FLOAT32 = 0,
  LIFC_FLOAT64 = 1,
  LIFC_UINT8 = 2,
  LIFC_INT32 = 3,
  LIFC_INT64 = 4,
} lifc_type;

/// Values in row-major order. Input is in the model's units, with the sample on the first axis. If
/// the other axes match the network's input, a sample repeats at every step; otherwise the second
/// axis is time.
typedef struct lifc_array {
  const void* data;
  lifc_type type;
  size_t rank;
  const size_t* shape;
} lifc_array;

// Options. They are the command line's, without the leading dashes, and the call that gets them
// checks them. NULL stands for none. A name such as "input:camera" is for one of several inputs.

typedef struct lifc_options lifc_options;

lifc_status lifc_options_create(lifc_options** options);
/// `value` is NULL for a flag. A second value for a name replaces the first.
lifc_status lifc_options_set(lifc_options* options, const char* name, const char* value);
/// Gives an array in place of a file, a list of numbers or a range. Its data is not
/// copied, and must stay as it is while a call uses the options.
lifc_status lifc_options_set_array(lifc_options* options, const char* name,
                                   const lifc_array* array);
void lifc_options_free(lifc_options* options);

// Results

typedef struct lifc_result lifc_result;

/// What the command line prints with --json. Read its "warnings".
const char* lifc_result_json(const lifc_result* result);
/// What the command line prints for people, without the warnings. Of a report without the
/// option "output", it is the page.
const char* lifc_result_text(const lifc_result* result);
/// The float32 outputs of a run or a deployment, as [samples, outputs] or [samples, steps,
/// outputs], or the classes that were certified. NULL if there are none, or the option "output"
/// sent them to a file.
const lifc_array* lifc_result_output(const lifc_result* result);
void lifc_result_free(lifc_result* result);

// Programs. One holds a whole compiled directory in memory, and no open file.

typedef struct lifc_program lifc_program;

typedef struct lifc_file {
  /// Within the compiled directory.
  const char* path;
  const void* bytes;
  size_t size;
} lifc_file;

/// Compiles a NIR file, and also saves it if the options have "output". `result` may be NULL.
lifc_status lifc_compile(const char* model_path, const lifc_options* options,
                         lifc_program** program, lifc_result** result);
lifc_status lifc_load(const char* directory, lifc_program** program);
/// Copies what `lifc_program_files` gave. Running and stepping need only program.lifc.
lifc_status lifc_load_files(const lifc_file* files, size_t count, lifc_program** program);
/// Writes the compiled directory. A failure leaves it as it was.
lifc_status lifc_save(const lifc_program* program, const char* directory);
void lifc_program_free(lifc_program* program);

// These give NULL or 0 for a NULL program.
const lifc_file* lifc_program_files(const lifc_program* program, size_t* count);
const char* lifc_program_target(const lifc_program* program);
size_t lifc_program_steps(const lifc_program* program);
/// Values in one step of all inputs, and of the default or first output.
size_t lifc_program_input_size(const lifc_program* program);
size_t lifc_program_output_size(const lifc_program* program);

// Commands. `input` and `labels` may be NULL, as when the options name files.

lifc_status lifc_run(const lifc_program* program, const lifc_array* input,
                     const lifc_options* options, lifc_result** result);
/// Also makes a result for LIFC_CHECK_FAILED. `result` may be NULL.
lifc_status lifc_verify(const lifc_program* program, const lifc_array* input,
                        const lifc_array* labels, const lifc_options* options,
                        lifc_result** result);
lifc_status lifc_deploy(const lifc_program* program, const char* device, const lifc_array* input,
                        const lifc_options* options, lifc_result** result);

/// Runs any other command on a program: "inspect", "report", "certify" or "sweep".
lifc_status lifc_program_command(const lifc_program* program, const char* command,
                                 const lifc_options* options, lifc_result** result);
/// Runs any command, such as "devices", "analyze bound", or "run" on a NIR file. `operand` is the
/// word that is no option, or NULL.
lifc_status lifc_command(const char* command, const char* operand, const lifc_options* options,
                         lifc_result** result);

// Stepping, for closed loops. Time is the model's, without the chip's latency.

typedef struct lifc_stepper lifc_stepper;

/// Starts in the initial state. It reads the neurons or Output called `node`, or for NULL the
/// output.
lifc_status lifc_stepper_create(const lifc_program* program, const char* node,
                                lifc_stepper** stepper);
/// Takes one step, and writes the spikes, or the potentials of neurons that do not spike. It
/// allocates nothing, and a failure changes nothing.
lifc_status lifc_step(lifc_stepper* stepper, const float* input, size_t input_size, float* output,
                      size_t output_size);
void lifc_stepper_reset(lifc_stepper* stepper);
size_t lifc_stepper_output_size(const lifc_stepper* stepper);
/// Neuron-steps that overflowed since the reset.
uint64_t lifc_stepper_overflows(const lifc_stepper* stepper);
/// Input values since the reset that were clipped, or lay between levels that are far apart.
uint64_t lifc_stepper_altered_inputs(const lifc_stepper* stepper);
void lifc_stepper_free(lifc_stepper* stepper);

// Training. These serve the Python package's `finetune`, and change with it.

typedef struct lifc_trainer lifc_trainer;

/// Takes the options of `finetune`. The result describes the network to train.
lifc_status lifc_trainer_create(const char* model_path, const lifc_options* options,
                                lifc_trainer** trainer, lifc_result** result);
/// `step` is "read" or "offer".
lifc_status lifc_trainer_step(lifc_trainer* trainer, const char* step, const lifc_options* options,
                              lifc_result** result);
lifc_status lifc_trainer_finish(lifc_trainer* trainer, lifc_program** program,
                                lifc_result** result);
void lifc_trainer_free(lifc_trainer* trainer);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
