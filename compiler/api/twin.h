#pragma once

#include "compiler/pipeline/training.h"
#include "runtime/base/json.h"

namespace lifc::api {

/// Describes the network that python/lifc/_training/twin.py rebuilds. A value per neuron that all
/// share is given once.
Json describe_twin(const Lowered& start, const Output& output);

}  // namespace lifc::api
