#include "compiler/proof/headroom.h"

#include "compiler/proof/state_ranges.h"

namespace lifc {

void measure_headroom(const Program& program, const Samples<std::int32_t>& levels,
                      std::size_t threads, std::vector<Safety>& safety) {
  std::vector<bool> unproven(safety.size());
  for (std::size_t p = 0; p < safety.size(); ++p) unproven[p] = !safety[p].proven;
  RangeObserver observer(program, unproven);
  observer.add(levels, threads);
  for (std::size_t p = 0; p < safety.size(); ++p) {
    const StateRanges& ranges = observer.ranges()[p];
    const double share = share_of_bounds(ranges, program.populations[p]);
    if (ranges.overflows == 0 && share <= 0) continue;
    const double headroom = ranges.overflows > 0 ? 0 : 1 / share;
    safety[p].headroom = std::min(safety[p].headroom.value_or(headroom), headroom);
  }
}

}  // namespace lifc
