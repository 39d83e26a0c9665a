#include "runtime/base/simd_target.h"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {

std::string_view name_of(Simd target) {
  constexpr std::array names{"AVX512", "AVX2", "SSE4", "NEON", "scalar"};
  return names.at(static_cast<std::size_t>(target));
}

const std::vector<Simd>& supported_simd() {
  static const std::vector<Simd> supported = [] {
    std::vector<Simd> found;
#if defined(__x86_64__)
    // Highway compiles each target with these extensions.
    const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul") &&
                      __builtin_cpu_supports("aes");
    const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                      __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    if (avx512) found.push_back(Simd::avx512);
    if (avx2) found.push_back(Simd::avx2);
    if (sse4) found.push_back(Simd::sse4);
#elif defined(__aarch64__)
    return std::vector{Simd::neon};
#endif
    found.push_back(Simd::scalar);
    return found;
  }();
  return supported;
}

Simd find_simd(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Simd target : supported_simd()) {
    if (name_of(target) == name) return target;
    names.push_back(name_of(target));
  }
  throw Error(fmt::format("the SIMD target {} is not available on this CPU", quote(name)),
              fmt::format("choose one of {}, or unset LIFC_SIMD", fmt::join(names, ", ")));
}

std::atomic<Simd>& usual_simd() {
  static std::atomic<Simd> usual = [] {
    const char* named = std::getenv("LIFC_SIMD");
    return named != nullptr && *named != '\0' ? find_simd(named) : supported_simd().front();
  }();
  return usual;
}

}  // namespace lifc
