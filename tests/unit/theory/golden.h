#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/paths.h"

namespace lifc::testing {

inline std::filesystem::path theory_data() { return source_dir() / "tests/data/theory"; }

/// Returns the cases of one section of golden.json.
inline nlohmann::json golden(const char* section) {
  return nlohmann::json::parse(std::ifstream(theory_data() / "golden.json")).at(section);
}

}  // namespace lifc::testing
