#include "compiler/evaluate/executor.h"

#include <algorithm>

#include "runtime/reference/reference.h"

namespace lifc {

Executor::Executor(std::shared_ptr<const Engine> engine, std::size_t threads)
    : start([engine](const Recording& recording) { return engine->start(recording); }),
      run_([engine](const Samples<std::int32_t>& input, const Recording& recording) {
        return engine->run(input, recording);
      }),
      engine_(std::move(engine)),
      threads_(std::max<std::size_t>(threads, 1)) {}

Executor engine_executor(const Program& program, std::size_t threads) {
  return {std::make_shared<const Engine>(program), threads};
}

Executor reference_executor(const Program& program) {
  Executor executor = [&program](const Samples<std::int32_t>& input, const Recording& recording) {
    return run_reference(program, input, recording);
  };
  executor.start = [&program](const Recording& recording) {
    return start_reference(program, recording);
  };
  return executor;
}

}  // namespace lifc
