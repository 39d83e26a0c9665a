#include "runtime/engine/hoisted_input.h"

#include <algorithm>

#include "runtime/base/interrupt.h"

namespace lifc::engine {
namespace {

std::size_t affordable_samples(const Plan& plan) {
  constexpr std::size_t cached_values = std::size_t{1} << 16;
  return std::clamp<std::size_t>(cached_values / (plan.input.size + plan.hoisted_size), 1,
                                 Synapses::max_samples);
}

}  // namespace

HoistedInput::HoistedInput(const Plan& plan)
    : plan_(plan),
      messages_(affordable_samples(plan), Messages(plan.input.size, plan.input.forms)),
      terms_(messages_.size() * plan.hoisted_size),
      scratch_(plan.scratch_size) {}

void HoistedInput::receive(std::size_t slot, const std::int32_t* input) {
  const Source& source = plan_.input;
  Messages& messages = messages_[slot];
  plan_.kernels->take_input({input, source.size}, source.range, source.forms, messages);
  if (messages.ready != source.forms) plan_.kernels->derive(messages, source.forms);
}

void HoistedInput::compute(std::size_t count) {
  std::fill_n(terms_.begin(), count * plan_.hoisted_size, 0);
  for (const Layer& layer : plan_.layers) {
    for (const Link& link : layer.links) {
      if (link.source != from_input) continue;
      throw_if_interrupted();
      link.synapses->write_terms({messages_.data(), count}, terms_.data() + link.hoisted_offset,
                                 plan_.hoisted_size, scratch_.data());
    }
  }
}

}  // namespace lifc::engine
