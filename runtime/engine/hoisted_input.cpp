#include "runtime/engine/hoisted_input.h"

#include <algorithm>

#include "runtime/base/interrupt.h"

namespace lifc::engine {
namespace {

std::size_t affordable_samples(const Plan& plan) {
  constexpr std::size_t cached_values = std::size_t{1} << 16;
  return std::clamp<std::size_t>(cached_values / (plan.input_size + plan.hoisted_size), 1,
                                 Synapses::max_samples);
}

}  // namespace

HoistedInput::HoistedInput(const Plan& plan)
    : plan_(plan), terms_(affordable_samples(plan) * plan.hoisted_size), scratch_(plan) {
  for (const Source& input : plan.inputs)
    messages_.emplace_back(affordable_samples(plan),
                           Messages(input.size, input.range, input.forms));
}

void HoistedInput::receive(std::size_t slot, const std::int32_t* input) {
  for (std::size_t k = 0; k < messages_.size(); input += plan_.inputs[k++].size) {
    const Source& source = plan_.inputs[k];
    Messages& messages = messages_[k][slot];
    plan_.kernels->take_input({input, source.size}, source.range, source.forms, messages);
    if (messages.ready != source.forms) plan_.kernels->derive(messages, source.forms);
  }
}

void HoistedInput::compute(std::size_t count) {
  std::fill_n(terms_.begin(), count * plan_.hoisted_size, 0);
  for (const Layer& layer : plan_.layers) {
    for (const Feed& link : layer.links) {
      if (!is_input(link.source)) continue;
      throw_if_interrupted();
      const std::span samples(messages_[input_index(link.source)].data(), count);
      const Route& route = link.routes.for_step(*plan_.kernels, samples.front());
      route.synapses->write_terms(samples, terms_.data() + link.hoisted_offset, plan_.hoisted_size,
                                  scratch_.of(route.scratch_use));
    }
  }
}

}  // namespace lifc::engine
