#pragma once

#include "backends/target/target.h"
#include "compiler/api/command.h"
#include "compiler/pipeline/compile.h"
#include "models/netx/layers.h"
#include "models/nir/model.h"

namespace lifc::api {

ModelSummary summarise_chain(const netx::Chain& chain);

/// Returns the chain as a program that is ready for `finish`, with the levels of any data that the
/// request calibrates on. Those only serve the estimates.
Compilation restate_chain(const Request& request, const netx::Chain& chain, const Target& target,
                          Result& result);

}  // namespace lifc::api
