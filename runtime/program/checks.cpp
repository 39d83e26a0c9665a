#include "runtime/program/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/base/limits.h"

namespace lifc {
namespace {

template <class T>
std::string sparse_fault(const SparseWeights<T>& sparse) {
  if (sparse.row_starts.size() != sparse.targets + 1 || sparse.row_starts.front() != 0 ||
      sparse.row_starts.back() != sparse.values.size() ||
      sparse.columns.size() != sparse.values.size() || !std::ranges::is_sorted(sparse.row_starts)) {
    return "its sparse rows do not match its values";
  }
  for (std::size_t i = 0; i < sparse.targets; ++i) {
    for (std::size_t k = sparse.row_starts[i]; k < sparse.row_starts[i + 1]; ++k) {
      const bool ascends = k == sparse.row_starts[i] || sparse.columns[k - 1] < sparse.columns[k];
      if (!ascends || sparse.columns[k] >= sparse.sources) {
        return fmt::format("the sources of row {} are out of range or order", i);
      }
    }
  }
  return {};
}

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

void Checker::require_within(std::int64_t value, Range range, std::string_view field) const {
  if (value < range.low || value > range.high)
    require(false, fmt::format("{} from {} to {}, not {}", field, range.low, range.high, value));
}

std::string geometry_fault(const ConvGeometry& g) {
  for (const ConvAxis& axis : {g.rows, g.columns}) {
    for (const std::size_t n : {axis.input, axis.output, axis.kernel, axis.stride, axis.dilation,
                                axis.padding + 1, g.in_channels, g.out_channels, g.groups}) {
      if (n == 0 || n > limits::neurons) return "a convolution size is zero or too large";
    }
  }
  if (g.in_channels % g.groups != 0 || g.out_channels % g.groups != 0) {
    return fmt::format("{} groups do not divide {} and {} channels", g.groups, g.in_channels,
                       g.out_channels);
  }
  const std::array kernels{g.out_channels, g.in_channels / g.groups, g.rows.kernel,
                           g.columns.kernel};
  if (!limits::product(std::array{g.in_channels, g.rows.input, g.columns.input}, limits::neurons) ||
      !limits::product(std::array{g.out_channels, g.rows.output, g.columns.output},
                       limits::neurons) ||
      !limits::product(kernels, limits::weights)) {
    return "the convolution exceeds the size limits";
  }
  return {};
}

template <class T>
std::string weights_fault(const Weights<T>& weights, std::size_t targets, std::size_t sources) {
  const auto* conv = std::get_if<ConvWeights<T>>(&weights);
  if (conv != nullptr) {
    if (std::string fault = geometry_fault(conv->geometry); !fault.empty()) return fault;
  }
  if (target_count(weights) != targets || source_count(weights) != sources) {
    return fmt::format("its weights join {} to {} neurons, not {} to {}", source_count(weights),
                       target_count(weights), sources, targets);
  }
  if (const auto* sparse = std::get_if<SparseWeights<T>>(&weights)) return sparse_fault(*sparse);
  const std::size_t needed = conv != nullptr
                                 ? conv->geometry.out_channels * conv->geometry.kernel_size()
                                 : targets * sources;
  const std::size_t stored = stored_values(weights).size();
  return stored == needed ? "" : fmt::format("it has {} weights, not {}", stored, needed);
}
template std::string weights_fault(const Weights<float>&, std::size_t, std::size_t);
template std::string weights_fault(const Weights<std::int16_t>&, std::size_t, std::size_t);

std::string tap_fault(const Tap& tap, const std::vector<std::size_t>& population_sizes) {
  std::size_t total = 0;
  for (const TapPart& part : tap.parts) {
    if (part.population >= population_sizes.size()) return "it reads a missing population";
    const std::size_t size = population_sizes[part.population];
    if (part.positions.size() != size || part.gain.size() != size || part.offset.size() != size ||
        part.spike_gain.size() != size) {
      return "a part's size differs from its population's";
    }
    if (!all_finite(part.gain) || !all_finite(part.offset) || !all_finite(part.spike_gain)) {
      return "a scale is not finite";
    }
    total += size;
  }
  if (total < tap.size || tap.size == 0) return "its parts do not add up to its size";
  std::vector<bool> seen(tap.size);
  for (const TapPart& part : tap.parts) {
    for (const std::uint32_t position : part.positions) {
      if (position >= tap.size) return "a position is out of range";
      seen[position] = true;
    }
  }
  if (std::find(seen.begin(), seen.end(), false) != seen.end()) return "a position is missing";
  return {};
}

}  // namespace lifc
