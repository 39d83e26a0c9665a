#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/target/target.h"

namespace lifc::c {

/// The files of the folder `kernels`, each after those that it includes; the build defines it.
std::vector<EmittedFile> kernel_sources();

/// Returns source whose includes find the kernels in a folder `kernels` beside it.
inline std::string with_kernels_beside(std::string source) {
  constexpr std::string_view home = "backends/c/";
  for (auto at = source.find(home); at != std::string::npos; at = source.find(home, at))
    source.erase(at, home.size());
  return source;
}

}  // namespace lifc::c
