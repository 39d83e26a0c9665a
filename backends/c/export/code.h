#pragma once

#include <string>
#include <vector>

#include "backends/c/export/plan.h"
#include "backends/target/target.h"

namespace lifc::c {

/// The files of the folder `sources`; the build defines it.
std::vector<EmittedFile> export_sources();

/// Returns NAME.h.
std::string header_text(const Plan& plan);

/// Returns NAME.c: the kernels that it needs, the tables and the calls. It exports nothing else.
std::string source_text(const Plan& plan);

/// Returns the name in capitals, as macros have it.
std::string macro_prefix(const Plan& plan);

}  // namespace lifc::c
