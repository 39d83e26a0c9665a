#pragma once

#include "compiler/pipeline/compile.h"

namespace lifc {

inline Compilation compile(const Network& network, const Target& target,
                           const CompileOptions& options) {
  Compilation compilation = quantize_model(network, target, options);
  finish(compilation, target, options);
  return compilation;
}

}  // namespace lifc
