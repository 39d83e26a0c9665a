#pragma once

#include <filesystem>

namespace lifc::testing {

/// The project's top folder: LIFC_SOURCE_DIR, which CTest sets, or else the working directory.
std::filesystem::path source_dir();

/// The optional folder `shared` beside the project, which holds other people's data.
std::filesystem::path shared_dir();

}  // namespace lifc::testing

/// Skips the test, visibly, where the shared folder is absent.
#define LIFC_SKIP_WITHOUT_SHARED()                                    \
  if (!std::filesystem::exists(lifc::testing::shared_dir() / "data")) \
  GTEST_SKIP() << "needs ../shared"
