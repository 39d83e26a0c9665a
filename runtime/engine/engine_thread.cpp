#include "runtime/engine/shared.h"

namespace lifc {

struct EngineThread::State {
  std::shared_ptr<const Engine::Shared> shared;
  engine::Workspace workspace;
  Trace trace;
  /// The recorded parts of `trace`.
  std::vector<Samples<std::int32_t>*> rooms;
};

EngineThread::EngineThread(const Engine& engine, const Recording& recording, std::size_t steps,
                           bool constant) {
  const auto& [outline, plan, mutex, idle] = *engine.shared_;
  const auto sample = Samples<std::int32_t>::zeros(1, steps, outline.input_size(), true);
  state_.reset(
      new State{engine.shared_, {plan, steps, constant}, blank_trace(outline, sample, recording)});
  for (auto& population : state_->trace) {
    for (auto* room : {&population.messages, &population.currents, &population.voltages}) {
      if (room->count > 0) state_->rooms.push_back(room);
    }
  }
}

EngineThread::EngineThread(EngineThread&&) noexcept = default;
EngineThread& EngineThread::operator=(EngineThread&&) noexcept = default;
EngineThread::~EngineThread() = default;

const Trace& EngineThread::run(std::size_t first, std::size_t count, const LevelReader& read) {
  auto& [shared, workspace, trace, rooms] = *state_;
  for (Samples<std::int32_t>* room : rooms) {
    room->count = count;
    room->values.resize(count * room->sample_size());
  }
  workspace.run(first, count, read, trace, 0);
  for (std::size_t p = 0; p < trace.size(); ++p) trace[p].overflows = workspace.overflows(p);
  return trace;
}

}  // namespace lifc
