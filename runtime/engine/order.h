#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/program/program.h"

namespace lifc::engine {

/// Where a population's neurons lie in the engine's arrays: in the program's order, or, for
/// convolutions, with the channels of each position side by side.
class Order {
 public:
  Order() = default;

  static Order channels_last(std::size_t channels, std::size_t positions) {
    Order order;
    if (channels > 1 && positions > 1) {
      order.channels_ = channels;
      order.positions_ = positions;
    }
    return order;
  }

  std::size_t channels() const { return channels_; }
  bool natural() const { return channels_ == 1; }
  std::size_t place_of(std::size_t neuron) const {
    return natural() ? neuron : neuron % positions_ * channels_ + neuron / positions_;
  }
  std::size_t neuron_at(std::size_t place) const {
    return natural() ? place : place % channels_ * positions_ + place / channels_;
  }

  /// Copies `size` values from this order into the program's.
  void restore(const std::int32_t* placed, std::size_t size, std::int32_t* out) const;

  bool operator==(const Order&) const = default;

 private:
  std::size_t channels_ = 1;
  std::size_t positions_ = 1;
};

/// Returns whether a convolution's output channels fill whole vectors that all read the same input.
bool fills_vectors(const ConvGeometry& geometry);

/// Returns an order per population. Every choice is exact; a good one admits faster kernels.
std::vector<Order> choose_orders(const Program& program);

Population reordered(Population population, const Order& order);

/// Expands a convolution into its synapses.
Weights<std::int16_t> reordered(const Weights<std::int16_t>& weights, const Order& source,
                                const Order& target);

}  // namespace lifc::engine
