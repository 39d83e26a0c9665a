#include "compiler/mapping/tick.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "compiler/mapping/cost.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"

namespace lifc {
namespace {

/// Other data may be busier than the samples.
constexpr double margin = 1.25;
/// A lengthened tick is a multiple of this.
constexpr double ticks_per_second = 1e4;

class Spreader {
 public:
  Spreader(const Program& program, const Target& target, const Samples<std::int32_t>& levels)
      : program_(program), target_(target), levels_(levels) {}

  /// Returns nothing if the cores that the options allow cannot meet their tick.
  std::optional<Mapping> spread(Mapping mapping, const MappingOptions& options) {
    const double tick = options.tick_seconds.value_or(0);
    std::vector<std::size_t> most(program_.populations.size(), target_.limits.neurons);
    while (true) {
      const std::vector<double> demands = demands_of(mapping);
      if (std::ranges::max(demands) <= tick) break;
      for (std::size_t c = 0; c < demands.size(); ++c) {
        const Core& core = mapping.cores[c];
        if (core.neurons == 1) least_tick_ = std::max(least_tick_, demands[c]);
        if (demands[c] <= tick) continue;
        const auto share =
            static_cast<std::size_t>(static_cast<double>(core.neurons) * tick / demands[c]);
        most[core.population] = std::clamp<std::size_t>(share, 1, most[core.population]);
      }
      if (least_tick_ > tick) return std::nullopt;
      try {
        mapping = map_to_cores(program_, target_, options, most);
      } catch (const Error&) {
        return std::nullopt;  // There are not so many cores, or routes between them.
      }
    }
    mapping.tick_seconds = tick;
    return mapping;
  }

  /// What the busiest neuron needs on a core of its own, as far as that has shown.
  double least_tick() const { return least_tick_; }

 private:
  /// Returns the time to plan for each core, and leaves the longest step in the mapping.
  std::vector<double> demands_of(Mapping& mapping) const {
    std::vector<double> demands = busiest_steps(program_, mapping, target_);
    const std::vector<double> measured =
        levels_.count > 0 ? estimate_cost(program_, mapping, target_, levels_).worst_by_core
                          : demands;
    mapping.longest_step_seconds = std::ranges::max(measured);
    for (std::size_t c = 0; c < demands.size(); ++c)
      demands[c] = std::min(demands[c], margin * measured[c]);
    return demands;
  }

  const Program& program_;
  const Target& target_;
  const Samples<std::int32_t>& levels_;
  double least_tick_ = 0;
};

}  // namespace

Mapping map_within_tick(const Program& program, const Target& target, const MappingOptions& options,
                        const Samples<std::int32_t>& levels, std::vector<std::string>& notes) {
  Mapping packed = map_to_cores(program, target, options);
  if (!packed.tick_seconds) return packed;
  const double wanted = *packed.tick_seconds;
  Spreader spreader(program, target, levels);
  MappingOptions tried = options;
  double tick = wanted;
  std::optional<Mapping> mapping;
  while (tried.tick_seconds = tick, !(mapping = spreader.spread(packed, tried)))
    tick = std::ceil(std::max(margin * tick, spreader.least_tick()) * ticks_per_second) /
           ticks_per_second;
  if (tick == wanted) return *mapping;
  if (options.tick_seconds) {
    throw Error(
        fmt::format(
            "a step does not fit a tick of {:g} s, even with its work spread over more cores",
            wanted),
        fmt::format(
            "give {} {:g}, or leave it out{}", option("tick"), tick,
            options.max_chips ? fmt::format(", or allow more {}", option("max-chips")) : ""));
  }
  notes.push_back(
      fmt::format("the tick is {:g} ms, since more cores cannot make a step fit {:g} ms",
                  1e3 * tick, 1e3 * wanted));
  return *mapping;
}

}  // namespace lifc
