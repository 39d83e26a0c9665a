#include "runtime/engine/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/base/error.h"
#include "runtime/base/parallel.h"
#include "runtime/base/text.h"
#include "runtime/engine/shared.h"

namespace lifc {
namespace {

Program outline_of(const Program& program) {
  Program outline{.steps = program.steps, .inputs = program.inputs};
  for (const Population& population : program.populations) {
    Population& shape = outline.populations.emplace_back();
    shape.size = population.size;
    if (population.current) shape.current = Stage{};
  }
  return outline;
}

const std::string& checked_kernel(const EngineOptions& options) {
  if (options.forced_kernel.empty()) return options.forced_kernel;
  const std::vector<std::string> names = engine_kernels(options.simd_target);
  if (!std::ranges::binary_search(names, options.forced_kernel)) {
    throw Error(fmt::format("the kernel {} is not available on this SIMD target",
                            quote(options.forced_kernel)),
                fmt::format("choose one of {}", fmt::join(names, ", ")));
  }
  return options.forced_kernel;
}

}  // namespace

std::vector<std::string> engine_kernels(const std::string& simd_target) {
  const engine::Kernels& kernels = engine::kernels_for(simd_target);
  std::set names{engine::lane_kernel,  engine::wide_kernel,   engine::wide_drive_kernel,
                 engine::delay_kernel, engine::steady_kernel, engine::tally_kernel};
  if (kernels.choose_burst != nullptr)
    names.insert({engine::train_kernel, engine::burst_kernel, engine::feedback_kernel,
                  engine::adaptive_kernel});
  for (const auto& kernel : kernels.convolutions) names.insert(kernel.name);
  for (const auto& kernel : kernels.matrices) names.insert(kernel.name);
  return {names.begin(), names.end()};
}

Engine::Engine(const Program& program, const EngineOptions& options)
    : shared_(new Shared{
          outline_of(program),
          {program, engine::kernels_for(options.simd_target), checked_kernel(options)}}) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Trace Engine::run(const Samples<std::int32_t>& input, const Recording& recording,
                  std::size_t threads) const {
  Shared& shared = *shared_;
  Trace trace = blank_trace(shared.outline, input, recording);
  parallel_ranges(input.count, threads, [&](std::size_t begin, std::size_t end) {
    std::unique_ptr<engine::Workspace> workspace;
    std::unique_lock lock(shared.mutex);
    const auto idle = std::ranges::find_if(
        shared.idle, [&](const auto& item) { return item->suits(input.steps, input.constant); });
    if (idle != shared.idle.end()) {
      workspace = std::move(*idle);
      shared.idle.erase(idle);
    }
    lock.unlock();
    if (!workspace)
      workspace = std::make_unique<engine::Workspace>(shared.plan, input.steps, input.constant);
    workspace->run(
        begin, end - begin,
        [&](std::size_t first, std::span<std::int32_t>) { return &input.values[first]; }, trace,
        begin);
    lock.lock();
    for (std::size_t p = 0; p < trace.size(); ++p) trace[p].overflows += workspace->overflows(p);
    shared.idle.push_back(std::move(workspace));
  });
  return trace;
}

std::vector<std::string> Engine::kernels() const {
  std::set<std::string_view> names;
  for (const engine::Layer& layer : shared_->plan.layers) {
    names.insert(layer.step_kernel());
    if (layer.steady) names.insert(engine::steady_kernel);
    if (layer.tally) names.insert(engine::tally_kernel);
    if (layer.trains) names.insert(engine::train_kernel);
    if (layer.bursts) names.insert(engine::burst_kernel);
    if (layer.has_feedback) names.insert(engine::feedback_kernel);
    if (layer.wide_drive) names.insert(engine::wide_drive_kernel);
    for (const engine::Feed& link : layer.links) {
      names.insert(link.routes.usual.kernel);
      if (link.routes.busy_events > 0) names.insert(link.routes.quiet.kernel);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> Engine::kernels_run() const {
  std::set<std::string_view> names;
  const std::lock_guard lock(shared_->mutex);
  for (const auto& workspace : shared_->idle) workspace->simulation().list_kernels_run(names);
  return {names.begin(), names.end()};
}

}  // namespace lifc
