#pragma once

#include <string>

#include "runtime/base/simd_target.h"

namespace lifc::testing {

/// Calls `check(name)` with each target that this CPU runs as the usual one.
template <class Check>
void for_each_simd_target(Check check) {
  const Simd usual = usual_simd();
  for (const Simd target : supported_simd()) {
    usual_simd() = target;
    check(std::string(name_of(target)).c_str());
  }
  usual_simd() = usual;
}

}  // namespace lifc::testing
