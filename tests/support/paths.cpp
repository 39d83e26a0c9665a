#include "tests/support/paths.h"

#include <cstdlib>

namespace lifc::testing {

std::filesystem::path source_dir() {
  const char* given = std::getenv("LIFC_SOURCE_DIR");
  return given != nullptr ? std::filesystem::path(given) : std::filesystem::current_path();
}

std::filesystem::path shared_dir() { return source_dir().parent_path() / "shared"; }

}  // namespace lifc::testing
