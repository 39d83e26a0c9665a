#include <algorithm>
#include <cmath>

#include "compiler/pipeline/targets.h"
#include "compiler/quantize/grid.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"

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

}  // namespace

Html weights_table(const ProgramFile& file) {
  const WeightFormat& format = find_target(file.target).formats.weights;
  Table table("projection", {{"Projection", "text"},
                             {"Weights within their bits", "picture wide"},
                             {"Bits"},
                             {"Range"},
                             {"Levels used"},
                             {"Zero"}});
  for (const Projection& projection : file.program.projections) {
    const std::vector<std::int16_t>& values = stored_values(projection.weights);
    if (values.empty()) continue;
    const auto [least, most] = std::ranges::minmax(values);
    // The grid depends on the weights' signs alone, so their two extremes stand for them all.
    WeightGrid grid =
        weight_grid(format, std::clamp(projection.weight_bits, format.min_bits, format.max_bits),
                    DenseWeights<float>{1, 2, {1.0F * least, 1.0F * most}});
    grid.min = std::min<int>(grid.min, least);
    grid.max = std::max<int>(grid.max, most);
    std::vector<std::size_t> counts(static_cast<std::size_t>((grid.max - grid.min) / grid.step) +
                                    1);
    for (const int value : values)
      ++counts[static_cast<std::size_t>((value - grid.min) / grid.step)];
    table.add_row({name(projection.name), histogram(counts, grid), projection.weight_bits,
                   html("{} to {}", grouped(least), grouped(most)),
                   html("{} of {}", grouped(counts.size() - std::ranges::count(counts, 0)),
                        grouped(counts.size())),
                   percent(ratio(std::ranges::count(values, 0), values.size()), 1)});
  }
  return html("{}{}", table.finish(),
              caption("Each histogram spans the values that the compiler may give those bits. Its "
                      "heights are square roots, so that rare weights show."));
}

}  // namespace lifc::report
