#pragma once

#include <string>

#include "compiler/api/command.h"
#include "compiler/mapping/cost.h"
#include "runtime/base/json.h"
#include "runtime/base/samples.h"
#include "runtime/device/device.h"
#include "runtime/schema/program_file.h"

// What several commands say of a program.

namespace lifc::api {

/// Returns the default output, or else the first.
const Output& usual_output(const Program& program);

Json program_json(const ProgramFile& file);

/// Lists the cores' use, one line each up to `max_lines`.
std::string cores_text(const ProgramFile& file, std::size_t max_lines);

std::string notes_text(const ProgramFile& file, std::size_t max_lines);

/// Adds what such samples cost on the chip, and a warning if a core would overrun its step.
/// Returns that cost.
Cost add_cost(Result& result, const ProgramFile& file, const Samples<std::int32_t>& levels);

/// Adds the tick, and whether each way to real hardware can run the program.
void add_routes(Result& result, const ProgramFile& file);

/// Adds the share of drives on which each node's integer spike train differs from its float one.
void add_tunings(Result& result, const ProgramFile& file);

/// Adds each population's overflow proof or headroom. The text lists the least safe first.
void add_safety(Result& result, const ProgramFile& file, std::size_t max_lines);

void add_measurements(Result& result, const Device& device);

}  // namespace lifc::api
