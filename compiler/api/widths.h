#pragma once

#include "compiler/api/request.h"
#include "compiler/pipeline/compile.h"

namespace lifc::api {

/// Fills in the default width of the weights, and those by node. A node is a layer of weights, or
/// the neurons that they feed.
void read_widths(const Request& request, const Network& network, const Target& target,
                 CompileOptions& options);

/// Parses one width that the target has.
int parse_width(const std::string& text, const Target& target);

}  // namespace lifc::api
