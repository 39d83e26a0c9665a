#include "runtime/engine/routes.h"

#include <algorithm>
#include <optional>

namespace lifc::engine {
namespace {

/// Returns nothing if none of the kernels is good for the connection.
std::optional<Routes> choose_among(std::span<const SynapseKernel> kernels,
                                   const Connection& connection, std::string_view forced) {
  const auto route = [&](const SynapseKernel& kernel) {
    return Route(kernel.name, kernel.prepare(connection));
  };
  const auto named = std::ranges::find(kernels, forced, &SynapseKernel::name);
  if (named != kernels.end() && named->fit(connection) != Fit::none) return Routes{route(*named)};
  const auto is_good = [&](const SynapseKernel& kernel) {
    return kernel.fit(connection) == Fit::good;
  };
  const auto first = std::ranges::find_if(kernels, is_good);
  if (first == kernels.end()) return std::nullopt;
  for (auto other = first + 1; first->cost != nullptr && other != kernels.end(); ++other) {
    if (other->cost == nullptr || !is_good(*other)) continue;
    const Cost cost = other->cost(connection);
    if (cost.per_event == 0) continue;
    const double events = (first->cost(connection).fixed - cost.fixed) / cost.per_event;
    // A kernel that would win only at an unlikely activity is not worth its memory.
    const double share = events / static_cast<double>(source_count(connection.weights));
    if (share > 0.6) return Routes{route(*other)};
    if (share > 0.03) return Routes{route(*first), route(*other), static_cast<std::size_t>(events)};
  }
  return Routes{route(*first)};
}

}  // namespace

Routes choose_routes(const Kernels& kernels, const Connection& connection,
                     std::string_view forced) {
  const auto& [weights, shift, range, source_order, target_order, simd] = connection;
  if (std::holds_alternative<ConvWeights<std::int16_t>>(weights)) {
    if (auto routes = choose_among(kernels.convolutions, connection, forced))
      return std::move(*routes);
  } else if (source_order.natural() && target_order.natural()) {
    return choose_among(kernels.matrices, connection, forced).value();
  }
  return choose_among(kernels.matrices,
                      {reordered(weights, source_order, target_order), shift, range, {}, {}, simd},
                      forced)
      .value();
}

}  // namespace lifc::engine
