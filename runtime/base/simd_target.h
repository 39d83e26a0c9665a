#pragma once

#include <atomic>
#include <string_view>
#include <vector>

namespace lifc {

enum class Simd { avx512, avx2, sse4, neon, scalar };

std::string_view name_of(Simd target);

/// Returns those that this CPU runs, best first.
const std::vector<Simd>& supported_simd();

/// Throws unless it is among them.
Simd find_simd(std::string_view name);

/// Starts as the one that LIFC_SIMD names, or else the best.
std::atomic<Simd>& usual_simd();

}  // namespace lifc
