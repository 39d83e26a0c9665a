#pragma once

#include <cstddef>
#include <string>

#include "runtime/program/program.h"

namespace lifc {

/// Writes a program's integers and their scales as an npz file, and returns how many arrays it has.
/// It replaces no file but one that it wrote.
std::size_t export_arrays(const Program& program, const std::string& path);

}  // namespace lifc
