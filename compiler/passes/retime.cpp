#include <fmt/format.h>

#include "compiler/passes/passes.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

std::size_t start_of(std::size_t source, const std::vector<std::size_t>& starts) {
  return is_input(source) ? 0 : starts[source];
}

/// `cause[p]` is the projection that last pushed population p later; following it back from a
/// population that never settles leads into the loop.
[[noreturn]] void refuse_loop(const Network& network, const Target& target,
                              const std::vector<const FloatProjection*>& cause, std::size_t late) {
  for (std::size_t hop = 0; hop < cause.size(); ++hop) late = cause[late]->source;
  std::vector<std::string> names;
  std::size_t delay_steps = 0;
  for (std::size_t p = late; names.empty() || p != late; p = cause[p]->source) {
    names.insert(names.begin(), quote(network.populations[p].name));
    delay_steps += cause[p]->delay_steps;
  }
  throw Error(fmt::format("the loop through {} has {} but only {} of delay; on target {} every "
                          "projection takes a step",
                          fmt::join(names, ", "), counted(names.size(), "projection"),
                          counted(delay_steps, "step"), quote(target.name)),
              fmt::format("train with a Delay node that makes the loop {} long",
                          counted(names.size(), "step")));
}

}  // namespace

std::size_t retimed_delay(const FloatProjection& projection,
                          const std::vector<std::size_t>& starts) {
  return projection.delay_steps + starts[projection.target] - start_of(projection.source, starts);
}

std::vector<std::size_t> retime(const Network& network, const Target& target) {
  // Longest paths by Bellman and Ford's method.
  const std::size_t count = network.populations.size();
  std::vector<std::size_t> starts(count, 1);
  std::vector<const FloatProjection*> cause(count);
  for (std::size_t round = 0;; ++round) {
    std::optional<std::size_t> moved;
    for (const FloatProjection& projection : network.projections) {
      const std::size_t arrival = start_of(projection.source, starts) + 1;
      if (starts[projection.target] + projection.delay_steps >= arrival) continue;
      starts[projection.target] = arrival - projection.delay_steps;
      cause[projection.target] = &projection;
      moved = projection.target;
    }
    if (!moved) break;
    if (round == count) refuse_loop(network, target, cause, *moved);
  }
  for (const FloatProjection& projection : network.projections) {
    const std::size_t delay_steps = retimed_delay(projection, starts);
    if (delay_steps <= target.capabilities.max_delay_steps) continue;
    throw Error(
        fmt::format("projection {} onto {} needs a delay of {} steps; target {} allows {}",
                    quote(projection.name), quote(network.populations[projection.target].name),
                    delay_steps, quote(target.name), target.capabilities.max_delay_steps),
        "shorten the Delay node on that path, or train with a larger time step");
  }
  return starts;
}

}  // namespace lifc
