#pragma once

#include <bit>

#include "program.pb.h"
#include "runtime/program/mapping.h"
#include "runtime/program/program.h"
#include "runtime/program/tuning.h"

// Private to this folder: copies between the plain structs and their Protobuf messages.

static_assert(std::endian::native == std::endian::little, "files hold little-endian values");

namespace lifc::schema {

void store(const lifc::Program& program, Program& message);
void store(const lifc::Mapping& mapping, Mapping& message);
void store(const lifc::Tuning& tuning, Tuning& message);

/// The result still needs validating.
lifc::Program load(const Program& message);
lifc::Mapping load(const Mapping& message);
lifc::Tuning load(const Tuning& message);

}  // namespace lifc::schema
