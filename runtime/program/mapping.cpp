#include "runtime/program/mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"

namespace lifc {

std::size_t Mapping::chips() const {
  std::size_t count = 0;
  for (const Core& core : cores) count = std::max(count, core.chip + 1);
  return count;
}

void validate(const Mapping& mapping, const Program& program) {
  const auto require = [](bool holds, const char* fault) {
    if (!holds) throw Error(fmt::format("invalid mapping: {}", fault), "compile the model again");
  };
  std::set<std::pair<std::size_t, std::size_t>> places;
  std::size_t population = 0;
  std::size_t next = 0;
  for (const Core& core : mapping.cores) {
    require(population < program.populations.size() && core.population == population &&
                core.first_neuron == next && core.neurons > 0 &&
                core.neurons <= program.populations[population].size - next,
            "its cores do not hold the neurons in order");
    require(core.chip < mapping.cores.size() && core.slot < limits::neurons &&
                places.emplace(core.chip, core.slot).second,
            "a core's place is taken or out of range");
    next += core.neurons;
    if (next == program.populations[population].size) {
      ++population;
      next = 0;
    }
  }
  require(population == program.populations.size(), "some neurons have no core");
}

}  // namespace lifc
