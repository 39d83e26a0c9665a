#pragma once

#include <cstddef>
#include <optional>

#include "compiler/cli/command.h"
#include "compiler/verify/explain.h"

namespace lifc::cli {

/// Adds what `verify --explain` prints. `float_correct` is absent without labels.
void add_explanation(Result& result, const Explanation& explanation,
                     std::optional<std::size_t> float_correct);

}  // namespace lifc::cli
