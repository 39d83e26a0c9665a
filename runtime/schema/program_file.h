#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/binning.h"
#include "runtime/program/mapping.h"
#include "runtime/program/program.h"
#include "runtime/program/safety.h"
#include "runtime/program/tuning.h"

namespace lifc {

/// A file that was written beside `program.lifc`.
struct CompanionFile {
  /// Relative to the compiled directory, and inside it.
  std::string path;
  std::uint32_t checksum = 0;
  /// Whether it holds the network's numbers, rather than code that runs any network.
  bool table = false;

  bool operator==(const CompanionFile&) const = default;
};

/// The content of `program.lifc`.
struct ProgramFile {
  std::string target;
  Program program;
  Mapping mapping;
  /// Where the compiler's rewrites were not exact, or had a cost.
  std::vector<std::string> notes;
  /// Ties emitted tables to this compile; see `program_id`.
  std::string id;
  std::vector<CompanionFile> files;
  /// The model's time step, if it has one.
  std::optional<double> dt;
  std::vector<Tuning> tunings;
  /// One per population, or none.
  std::vector<Safety> safety;
  /// Whether the user asked for less than the default precision, and so expects a loss.
  bool reduced_precision = false;
  /// The default for data that it runs on.
  Binning binning;
  /// Of a continuous program: for how many steps a static sample is held.
  std::optional<std::size_t> window_steps;
  /// Whether a part of the model was left out because it acts only after the program's steps.
  bool is_cut = false;

  bool operator==(const ProgramFile&) const = default;
};

inline constexpr std::uint32_t program_format_version = 2;

/// Returns the CRC-32 of `bytes`, as zlib defines it.
std::uint32_t checksum(std::string_view bytes);

/// Returns a short fingerprint of a program and its mapping.
std::string program_id(const Program& program, const Mapping& mapping);

/// Puts the header before a Protobuf payload: "LIFC", then the format version and the payload's
/// checksum as little-endian 32-bit words.
std::string seal(std::string_view payload);

std::string serialise(const ProgramFile& file);

/// Whether the bytes start as a program file does, as far as they go.
bool starts_as_program(std::string_view bytes);

/// Checks the header, parses and validates. `origin` names the bytes in errors.
ProgramFile parse_program_file(std::string_view bytes, const std::string& origin);

ProgramFile read_program_file(const std::filesystem::path& path);

}  // namespace lifc
