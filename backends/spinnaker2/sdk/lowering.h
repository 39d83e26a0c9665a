#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "backends/spinnaker2/sdk/network.h"
#include "runtime/base/error.h"

// What `lower` shares with the two kinds of neuron.

namespace lifc::spinnaker2::sdk {

/// Ends a lowering. `lower` turns it into the network's obstacle.
class Obstacle : public Error {
 public:
  explicit Obstacle(const std::string& cause, const char* remedy = "the firmware runs it")
      : Error(cause, remedy) {}
};

/// Returns the drive that lasts from `first_step` to the end, after adding it if it is new.
Drive& lasting_drive(SdkPopulation& lowered, const Program& program, std::size_t population,
                     std::size_t first_step);

/// Returns the largest magnitude among the synapses that a projection becomes, in the program's
/// units.
double largest_weight(const Program& program, const Projection& projection);

/// Each completes a population that has its start, its drives and its projections.
void lower_to_stock(const Program& program, std::size_t population, SdkPopulation& lowered,
                    std::vector<std::string>& notes);
void lower_to_integer(const Program& program, std::size_t population, SdkPopulation& lowered);

}  // namespace lifc::spinnaker2::sdk
