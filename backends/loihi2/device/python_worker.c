// Calls one function of a Python script through CPython's stable C API:
//
//   lifc-python-worker LIBPYTHON INTERPRETER SCRIPT FUNCTION ARGUMENT
//
// The library is loaded at run time, so lifc builds and runs without Python. It is a process of
// its own because Lava hangs when one of its models fails, and can start only once per process.

#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct PyObject PyObject;

static void* library;

static void* symbol(const char* name) {
  void* address = dlsym(library, name);
  if (address == NULL) {
    fprintf(stderr, "the Python library has no %s\n", name);
    exit(1);
  }
  return address;
}

#define PYTHON(result, name, ...) ((result(*)(__VA_ARGS__))symbol(#name))

static char* read_text(const char* path) {
  FILE* file = fopen(path, "rb");
  char* text = NULL;
  size_t room = 0;
  if (file == NULL || getdelim(&text, &room, '\0', file) < 0) {
    fprintf(stderr, "cannot read %s\n", path);
    exit(1);
  }
  fclose(file);
  return text;
}

static PyObject* checked(PyObject* object) {
  if (object != NULL) return object;
  PYTHON(void, PyErr_Print, void)();
  PYTHON(int, Py_FinalizeEx, void)();
  exit(1);
}

static int call_python(char** arguments) {
  const char* script = arguments[3];
  // Extension modules such as numpy's take Python's symbols from the global scope.
  library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  // The interpreter's path tells Python its environment, and is what multiprocessing launches.
  wchar_t* interpreter =
      PYTHON(wchar_t*, Py_DecodeLocale, const char*, size_t*)(arguments[2], NULL);
  PYTHON(void, Py_SetProgramName, const wchar_t*)(interpreter);
  PYTHON(void, Py_InitializeEx, int)(0);

  const int file_input = 257;  // Py_file_input
  char* source = read_text(script);
  PyObject* code = checked(PYTHON(PyObject*, Py_CompileString, const char*, const char*, int)(
      source, script, file_input));
  free(source);
  PyObject* module = checked(
      PYTHON(PyObject*, PyImport_ExecCodeModule, const char*, PyObject*)("lifc_emitted", code));
  PyObject* function = checked(
      PYTHON(PyObject*, PyObject_GetAttrString, PyObject*, const char*)(module, arguments[4]));
  PyObject* argument =
      checked(PYTHON(PyObject*, PyUnicode_DecodeFSDefault, const char*)(arguments[5]));
  checked(
      PYTHON(PyObject*, PyObject_CallFunctionObjArgs, PyObject*, ...)(function, argument, NULL));
  return PYTHON(int, Py_FinalizeEx, void)() == 0 ? 0 : 1;
}

static void kill_group(int signal_number) {
  (void)signal_number;
  kill(0, SIGKILL);
}

// Ends Lava's processes, also when lifc was killed and could not. Python's resource tracker ignores
// the first signal, and uses the time to free shared memory.
static void end_group(int signal_number) {
  signal(signal_number, SIG_IGN);
  kill(0, SIGTERM);
  signal(SIGALRM, kill_group);
  alarm(2);
}

int main(int count, char** arguments) {
  if (count != 6 || getpgrp() != getpid()) {
    fputs("lifc starts this program itself, in a process group of its own\n", stderr);
    return 2;
  }
  // This process stays outside Python, so it can always act, and it reaps every descendant.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGTERM, end_group);
  const pid_t python = fork();
  if (python == 0) {
    signal(SIGTERM, SIG_DFL);
    return call_python(arguments);
  }
  int status = 0;
  if (python < 0 || waitpid(python, &status, 0) < 0) return 1;
  end_group(SIGTERM);
  while (wait(NULL) > 0) {
  }
  if (WIFSIGNALED(status)) fprintf(stderr, "Python ended with signal %d\n", WTERMSIG(status));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
