#pragma once

#include "compiler/passes/passes.h"
#include "compiler/pipeline/compile.h"

// What a program without an end needs beyond the usual passes.

namespace lifc {

/// Returns the options with calibration samples that follow each other in longer ones, so that
/// ranges and fits are those of neurons that no longer start from rest.
CompileOptions with_joined_windows(const Network& network, CompileOptions options);

/// Throws if input within its range can make a neuron of a canonical network grow without bound.
void require_bounded(const Network& network, const CompileOptions& options, Notes& notes);

}  // namespace lifc
