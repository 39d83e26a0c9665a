#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/quantize/grid.h"
#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "compiler/targets/targets.h"

namespace lifc::report {
namespace {

constexpr std::size_t most_bins = 64;

/// `counts` has an entry for each level of the grid.
Html histogram(const std::vector<std::size_t>& counts, const WeightGrid& grid) {
  const std::size_t per_bin = (counts.size() + most_bins - 1) / most_bins;
  std::vector<double> bins((counts.size() + per_bin - 1) / per_bin);
  for (std::size_t level = 0; level < counts.size(); ++level)
    bins[level / per_bin] += counts[level];
  const double tallest = std::ranges::max(bins);
  Html path;
  for (std::size_t b = 0; b < bins.size(); ++b) {
    if (bins[b] > 0) path.add("M{}.5 32v-{}", b, std::ceil(32 * std::sqrt(bins[b] / tallest)));
  }
  return html(R"(<svg class="histogram" role="img" aria-label="A histogram of the weights" )"
              R"(viewBox="0 0 {} 32" preserveAspectRatio="none"><path d="{}"/></svg>)"
              R"(<div class="x"><span>{}</span><span>{}</span></div>)",
              bins.size(), path, grouped(grid.min), grouped(grid.max));
}

/// The grid depends on the weights' signs alone, so their two extremes stand for them all.
WeightGrid grid_of(const Projection& projection, const WeightFormat& format) {
  int least = 0;
  int most = 0;
  for (const int value : stored_values(projection.weights)) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const WeightGrid grid =
      weight_grid(format, std::clamp(projection.weight_bits, format.min_bits, format.max_bits),
                  DenseWeights<float>{1, 2, {1.0F * least, 1.0F * most}});
  return {projection.weight_bits, grid.step, std::min(grid.min, least), std::max(grid.max, most)};
}

void add_bundle(Table& table, const Bundle& bundle, const WeightGrid& grid) {
  const auto level_of = [&](int value) {
    return static_cast<std::size_t>((value - grid.min) / grid.step);
  };
  std::vector<std::size_t> counts(level_of(grid.max) + 1);
  int least = grid.max;
  int most = grid.min;
  std::size_t all = 0;
  for (const Projection* part : bundle.parts) {
    for (const int value : stored_values(part->weights)) {
      ++counts[level_of(value)];
      ++all;
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  if (all == 0) return;
  table.add_row({html("{} <small>{}</small>", name(bundle.parts.front()->name), bundle.ends),
                 histogram(counts, grid), grid.bits,
                 html("{} to {}", grouped(least), grouped(most)),
                 html("{} of {}", grouped(counts.size() - std::ranges::count(counts, 0)),
                      grouped(counts.size())),
                 percent(ratio(counts[level_of(0)], all), 1)});
}

}  // namespace

Html weights_table(const ProgramFile& file) {
  const WeightFormat& format = find_target(file.target).formats.weights;
  Table table("projection", {{"Projection", "text"},
                             {"Weights within their bits", "picture wide"},
                             {"Bits"},
                             {"Range"},
                             {"Levels used"},
                             {"Zero"}});
  const auto kind = [&](const Projection& projection) {
    const WeightGrid grid = grid_of(projection, format);
    return fmt::format("{} {} {} {}", grid.bits, grid.step, grid.min, grid.max);
  };
  for (const Bundle& bundle :
       bundle_projections(file.program, group_populations(file.program), kind))
    add_bundle(table, bundle, grid_of(*bundle.parts.front(), format));
  return html("{}{}", table.finish(),
              caption("Each histogram spans the values that the compiler may give those bits. Its "
                      "heights are square roots, so that rare weights show."));
}

}  // namespace lifc::report
