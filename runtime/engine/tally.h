#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/engine/kernels.h"

namespace lifc::engine {

/// Neurons whose message only says how many of a few sources fired, as those of pooling and of
/// residual sums do. They are computed on words of bits, and their state is not.
class Tally {
 public:
  static constexpr std::size_t most_sources = 16;

  /// Returns nothing unless that is exact and nothing can overflow. Unless `forced`, neighbours
  /// must also mostly read neighbours. The population is in the connections' target order.
  static std::optional<Tally> make(const Population& population,
                                   std::span<const Connection> connections, std::size_t planes,
                                   bool forced);

  /// Takes each connection's spikes, and writes the bits of `sent`.
  void step(std::span<const std::uint8_t* const> spikes, Messages& sent) const;

 private:
  /// Equal neighbours with neighbouring sources. Each sends clamp(spikes - `ignored`, 0, planes).
  struct Run {
    std::uint8_t size;
    std::uint8_t sources;
    std::uint8_t ignored;
  };

  /// A source of a run's first neuron.
  struct Tap {
    std::uint32_t connection;
    std::uint32_t place;
  };

  template <std::size_t Levels>
  void step_with(std::span<const std::uint8_t* const> spikes, Messages& sent) const;

  std::vector<Run> runs_;
  std::vector<Tap> taps_;
  /// Up to how many spikes must be counted.
  std::size_t levels_ = 0;
};

}  // namespace lifc::engine
