#pragma once

#include <cstdint>

#include "tests/support/random_program.h"

namespace lifc::testing {

/// Returns a program with the structure of a deep network: convolutions of any width, pooling and
/// residual sums with and without copies, relays, and a delay per synapse. Some of them overflow,
/// or only look like such a part.
RandomCase random_wired_case(std::uint64_t seed);

}  // namespace lifc::testing
