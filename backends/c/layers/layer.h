#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/c/layers/synapses.h"

// Makes the tables that the kernels run, for the firmware's cores and for exported C.

namespace lifc::c {

/// A sparse synapse names its slot in 16 bits at most.
inline constexpr std::size_t most_layer_neurons = 16384;

struct LayerRequest {
  Share share;
  std::vector<Inflow> inflows;
  /// Whether the sums of an input must stay apart from others, so that it can repeat.
  bool holds_input = true;
  /// Whether convolutions take the least memory, rather than the least time.
  bool is_compact = false;
};

struct LayerTable {
  LifcLayer header{};
  /// The whole table, which starts with the header.
  std::string bytes;
  /// Bits for the LifcLoops and LifcForms that it uses.
  std::uint64_t loops = 0;
  std::uint32_t forms = 0;
  /// The LifcTurn bits that change anything.
  std::uint32_t turns = 0;
  /// The source of each of its LifcProjections.
  std::vector<std::uint32_t> sources;
  /// Whether the sums of an input share a ring with others.
  bool mixes_input = false;
};

LayerTable layer_table(const Program& program, const LayerRequest& request);

/// What reaches a layer through one inflow.
struct InflowSize {
  std::size_t synapses = 0;
  std::size_t sources = 0;
};

/// Returns at least the bytes of that table and its state, without reading a weight.
std::size_t layer_bytes(const Program& program, const LayerRequest& request,
                        const std::vector<InflowSize>& sizes);

}  // namespace lifc::c
