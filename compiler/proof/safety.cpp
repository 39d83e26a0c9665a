#include "compiler/proof/safety.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/proof/headroom.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/program/ranges.h"

namespace lifc {

std::vector<Safety> assess_safety(const Program& program, const Samples<std::int32_t>& levels,
                                  std::size_t threads, std::vector<std::string>& notes) {
  std::vector<Safety> safety;
  for (const OverflowRisk& risk : overflow_risks(program)) {
    safety.push_back({.proven = !risk.may_overflow});
    for (const Projection* projection : risk.wrapping) {
      if (has_fixed_range(program, projection->source)) {
        throw Error(fmt::format("messages within their range could wrap the 32-bit sum of {}",
                                quote(projection->name)),
                    "use fewer --input-bits or --weight-bits, or --no-overflow");
      }
      notes.push_back(fmt::format(
          "the sum of {} is not proven to fit 32 bits if its source far exceeds its expected "
          "range, and a run would not count that as an overflow; see --no-overflow",
          quote(projection->name)));
    }
  }
  if (levels.count > 0 && !std::ranges::all_of(safety, &Safety::proven))
    measure_headroom(program, levels, threads, safety);
  return safety;
}

}  // namespace lifc
