#pragma once

#include "backends/spinnaker2/sdk/network.h"
#include "backends/target/target.h"

namespace lifc::spinnaker2::sdk {

/// Runs a network on a model of the chip's stock neurons, and returns spikes and potentials in the
/// program's units. The vendor documents neither the order of the additions nor whether they are
/// fused; here the weights of a step add exactly, and each further operation rounds to float32.
/// Requires a network of stock neurons without an obstacle, lowered for this kind of input.
Trace simulate(const Program& program, const SdkNetwork& network,
               const Samples<std::int32_t>& input, const Recording& recording);

VendorRoute stock_route();

}  // namespace lifc::spinnaker2::sdk
