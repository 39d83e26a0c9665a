#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "backends/c/layers/layout.h"

namespace lifc::c {

/// A projection onto a layer.
struct Inflow {
  const Projection* projection = nullptr;
  /// For LifcProjection.
  std::uint32_t source = 0;
  /// The places of its ring.
  std::size_t ring_steps = 1;
  /// Stored per weight, after so many low bits that are zero in all.
  int bits = 8;
  int zero_bits = 0;
};

/// Whether it is a convolution whose sums onto the share fit 16 bits.
bool can_be_narrow(const Program& program, const Inflow& inflow, const Share& share);

/// A projection's part of a table. It has no bytes if no synapse reaches the layer.
struct Synapses {
  LifcForm form = lifc_form_rows;
  /// For LifcProjection.
  std::size_t count = 0;
  std::string bytes;
};

/// `is_narrow` requires `can_be_narrow`, and the channels last with an even stride.
Synapses pack(const Program& program, const Inflow& inflow, const Layout& layout, bool is_narrow);

/// Returns at least the size of those bytes. A sparse form has so many synapses and sources.
std::size_t packed_bytes(const Inflow& inflow, const Layout& layout, std::size_t synapses,
                         std::size_t sources);

}  // namespace lifc::c
