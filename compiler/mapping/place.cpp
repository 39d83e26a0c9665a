#include <algorithm>
#include <cstdlib>
#include <limits>

#include "compiler/mapping/mapping.h"

namespace lifc {
namespace {

int mesh_width(const CoreLimits& limits) { return limits.slots.back().x + 1; }

/// What a core exchanges with the cores placed before it, summed by their place. Those on other
/// chips count at the nearest edge, which ranks the free slots as their true place would.
struct Pull {
  std::vector<double> by_column;
  std::vector<double> by_row;

  double cost(const Position& slot) const {
    const auto along = [](const std::vector<double>& traffic, int at) {
      double total = 0;
      for (std::size_t k = 0; k < traffic.size(); ++k)
        total += traffic[k] * std::abs(static_cast<int>(k) - at);
      return total;
    };
    return along(by_column, slot.x) + along(by_row, slot.y);
  }
};

}  // namespace

std::size_t hops(const Core& a, const Core& b, const CoreLimits& limits) {
  const Position& from = limits.slots.at(a.slot);
  const Position& to = limits.slots.at(b.slot);
  const int chips = static_cast<int>(a.chip) - static_cast<int>(b.chip);
  const int distance =
      std::abs(chips * mesh_width(limits) + from.x - to.x) + std::abs(from.y - to.y);
  return static_cast<std::size_t>(distance);
}

void place(Mapping& mapping, const Links& links, const CoreLimits& limits) {
  std::vector<Core>& cores = mapping.cores;
  std::vector<std::vector<Link>> earlier(cores.size());
  for (std::uint32_t sender = 0; sender < cores.size(); ++sender) {
    for (const Link& link : links[sender]) {
      if (link.core != sender)
        earlier[std::max(sender, link.core)].push_back({std::min(sender, link.core), link.neurons});
    }
  }
  const auto columns = static_cast<std::size_t>(mesh_width(limits));
  const auto rows =
      static_cast<std::size_t>(std::ranges::max(limits.slots, {}, &Position::y).y) + 1;
  std::vector<bool> taken;
  for (std::size_t c = 0; c < cores.size(); ++c) {
    if (c % limits.slots.size() == 0) taken.assign(limits.slots.size(), false);
    cores[c].chip = c / limits.slots.size();
    Pull pull{std::vector<double>(columns), std::vector<double>(rows)};
    const auto attract = [&](const Core& other, double traffic) {
      const Position& position = limits.slots[other.slot];
      pull.by_column[other.chip == cores[c].chip ? static_cast<std::size_t>(position.x) : 0] +=
          traffic;
      pull.by_row[static_cast<std::size_t>(position.y)] += traffic;
    };
    for (const Link& link : earlier[c]) attract(cores[link.core], link.neurons);
    // Neighbours in the order share their later partners, so a tie goes to staying close.
    if (c > 0) attract(cores[c - 1], 0.5);
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t slot = 0; slot < taken.size(); ++slot) {
      const double cost = taken[slot] ? least : pull.cost(limits.slots[slot]);
      if (cost >= least) continue;
      least = cost;
      cores[c].slot = slot;
    }
    taken[cores[c].slot] = true;
  }
}

}  // namespace lifc
