#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/describe.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

std::string verdict(const Safety& safety) {
  if (safety.proven) return "proven safe";
  if (!safety.headroom) return "not proven, and no calibration data measures its headroom";
  if (*safety.headroom == 0) return "overflows on the calibration data";
  return fmt::format("not proven; the calibration data uses {:.0f}% of the range",
                     100 / *safety.headroom);
}

}  // namespace

void add_safety(Result& result, const ProgramFile& file, std::size_t max_lines) {
  const std::vector<Safety>& safety = file.safety;
  Json::List list;
  std::vector<std::size_t> order;
  for (std::size_t p = 0; p < safety.size(); ++p) {
    list.push_back({{"population", file.program.populations[p].name},
                    {"proven", safety[p].proven},
                    {"headroom", safety[p].headroom}});
    order.push_back(p);
  }
  result.json.set("overflow_proofs", list);
  if (safety.empty()) return;
  const auto proven = static_cast<std::size_t>(std::ranges::count(safety, true, &Safety::proven));
  if (proven == safety.size()) {
    result.text += "  overflow   proven impossible for any input in range\n";
    return;
  }
  std::ranges::stable_sort(
      order, {}, [&](std::size_t p) { return std::pair(safety[p].proven, safety[p].headroom); });
  result.text +=
      fmt::format("  overflow   proven impossible in {} of {}; {}: {}\n", proven,
                  counted(safety.size(), "population"),
                  quote(file.program.populations[order[0]].name), verdict(safety[order[0]]));
  if (result.is_brief) return;
  order.resize(std::min(order.size(), max_lines));
  for (const std::size_t p : order) {
    result.text +=
        fmt::format("  {:<10} {}\n", quote(file.program.populations[p].name), verdict(safety[p]));
  }
  if (order.size() < safety.size()) {
    result.text +=
        fmt::format("  and {} more, which 'lifc inspect' lists\n", safety.size() - order.size());
  }
}

}  // namespace lifc::api
