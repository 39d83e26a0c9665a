#include "compiler/proof/safety.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/proof/headroom.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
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
                    fmt::format("use fewer {} or {}, or {}", option("input-bits"),
                                option("weight-bits"), option("no-overflow")));
      }
      notes.push_back(
          fmt::format("the sum of {} is not proven to fit 32 bits if its source far exceeds its "
                      "expected range, and a run would not count that as an overflow; see {}",
                      quote(projection->name), option("no-overflow")));
    }
  }
  if (levels.count > 0 && !std::ranges::all_of(safety, &Safety::proven))
    measure_headroom(program, levels, threads, safety);
  return safety;
}

}  // namespace lifc
