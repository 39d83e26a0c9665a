#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "runtime/engine/kernels.h"

namespace lifc::engine {

/// A kernel with its weights, and what it says of itself.
struct Route {
  Route() = default;
  Route(std::string_view name, std::unique_ptr<const Synapses> prepared)
      : kernel(name),
        synapses(std::move(prepared)),
        forms(synapses->forms()),
        scratch_use(synapses->scratch_use()) {}

  std::string_view kernel;
  std::unique_ptr<const Synapses> synapses;
  Forms forms = 0;
  ScratchUse scratch_use = ScratchUse::zeros;
};

struct Routes {
  Route usual;
  /// Takes the steps with fewer events than `busy_events`, unless that is 0.
  Route quiet;
  std::size_t busy_events = 0;

  const Route& for_step(const Kernels& kernels, const Messages& messages) const {
    return busy_events > 0 && kernels.count_events(messages) < busy_events ? quiet : usual;
  }
};

/// Uses the kernel named `forced` if it is exact, and otherwise the fastest.
Routes choose_routes(const Kernels& kernels, const Connection& connection, std::string_view forced);

}  // namespace lifc::engine
