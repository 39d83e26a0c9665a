#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backends/c/layers/layout.h"

namespace lifc::c {

LifcNeuronModel neuron_model(const Population& population);

/// What a neuron's LifcWords hold of the sums.
struct Folding {
  /// Whether its bias is the total of its timed biases, rather than zero.
  bool biases = false;
  /// Whether its voltage bias may be added to that.
  bool voltage_bias = false;
};

/// Gives each segment its loop and appends its parameters to the table, whose start they count
/// from. `reads_narrow` asks for loops that read narrow sums, and is cleared unless all can.
void add_parameters(const Population& population, const Layout& layout, Folding folding,
                    bool& reads_narrow, std::span<LifcSegment> segments, std::string& table);

/// Returns at least the bytes that this adds for so many segments.
std::size_t parameter_bytes(const Population& population, const Share& share, std::size_t segments);

}  // namespace lifc::c
