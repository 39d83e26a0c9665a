#include "runtime/schema/program_file.h"

#include <fmt/format.h>
#include <zlib.h>

#include <climits>
#include <cmath>
#include <cstring>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"
#include "runtime/program/validate.h"
#include "runtime/schema/convert.h"

namespace lifc {
namespace {

constexpr std::string_view magic = "LIFC";
constexpr std::size_t header_bytes = 12;
constexpr const char* remedy = "copy the directory again, or compile the model again";

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

std::string payload_of(const schema::ProgramFile& message) {
  if (message.ByteSizeLong() > INT_MAX - header_bytes) {
    throw Error("the program needs more than the 2 GiB that its file can hold",
                "compile a smaller network");
  }
  return message.SerializeAsString();
}

/// A stored path is later opened, and removed by the next compile, so it must not lead outside.
bool stays_inside(const std::filesystem::path& path) {
  if (path.empty() || path.is_absolute() || path.native().find('\0') != std::string::npos) {
    return false;
  }
  for (const auto& part : path) {
    if (part == ".." || part == "." || part.empty()) return false;
  }
  return true;
}

/// Version 1 did not record what the user asked for. Weights of under 8 bits show it.
void migrate_from_version_1(schema::ProgramFile& message) {
  for (const auto& projection : message.program().projections()) {
    if (projection.weight_bits() < 8) message.set_reduced_precision(true);
  }
}

ProgramFile from_message(const schema::ProgramFile& message) {
  ProgramFile file{.target = message.target(),
                   .program = schema::load(message.program()),
                   .mapping = schema::load(message.mapping()),
                   .notes = {message.notes().begin(), message.notes().end()},
                   .id = message.id(),
                   .reduced_precision = message.reduced_precision(),
                   .is_cut = message.is_cut()};
  if (message.has_window_steps()) file.window_steps = message.window_steps();
  for (const auto& companion : message.files()) {
    if (!stays_inside(companion.path())) {
      throw Error(fmt::format("it lists the outside file {}", quote(companion.path())), remedy);
    }
    file.files.push_back({companion.path(), companion.checksum(), companion.table()});
  }
  file.binning = parse_binning([&](const std::string& name) -> std::optional<std::string> {
    for (const auto& setting : message.binning()) {
      if (setting.name() == name) return setting.value();
    }
    return std::nullopt;
  });
  if (message.has_dt()) {
    if (!std::isfinite(message.dt()) || message.dt() <= 0) {
      throw Error("its time step is not positive", remedy);
    }
    file.dt = message.dt();
  }
  for (const auto& tuning : message.tunings()) file.tunings.push_back(schema::load(tuning));
  for (const auto& safety : message.safety()) {
    file.safety.push_back(
        {safety.proven(), safety.has_headroom() ? std::optional(safety.headroom()) : std::nullopt});
  }
  if (!file.safety.empty() && file.safety.size() != file.program.populations.size())
    throw Error("the overflow proofs do not match the populations", remedy);
  validate(file.program);
  validate(file.mapping, file.program);
  return file;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string program_id(const Program& program, const Mapping& mapping) {
  schema::ProgramFile message;
  schema::store(program, *message.mutable_program());
  schema::store(mapping, *message.mutable_mapping());
  return fmt::format("{:08x}", checksum(payload_of(message)));
}

std::string seal(std::string_view payload) {
  std::string bytes(magic);
  for (const std::uint32_t word : {program_format_version, checksum(payload)}) {
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return bytes.append(payload);
}

std::string serialise(const ProgramFile& file) {
  schema::ProgramFile message;
  message.set_target(file.target);
  schema::store(file.program, *message.mutable_program());
  schema::store(file.mapping, *message.mutable_mapping());
  for (const std::string& note : file.notes) message.add_notes(note);
  message.set_id(file.id);
  message.set_reduced_precision(file.reduced_precision);
  message.set_is_cut(file.is_cut);
  if (file.window_steps) message.set_window_steps(*file.window_steps);
  for (const CompanionFile& companion : file.files) {
    schema::CompanionFile& stored = *message.add_files();
    stored.set_path(companion.path);
    stored.set_checksum(companion.checksum);
    stored.set_table(companion.table);
  }
  for (const auto& [name, value] : settings_of(file.binning)) {
    schema::Setting& stored = *message.add_binning();
    stored.set_name(name);
    stored.set_value(value);
  }
  if (file.dt) message.set_dt(*file.dt);
  for (const Tuning& tuning : file.tunings) schema::store(tuning, *message.add_tunings());
  for (const Safety& safety : file.safety) {
    schema::Safety& stored = *message.add_safety();
    stored.set_proven(safety.proven);
    if (safety.headroom) stored.set_headroom(*safety.headroom);
  }
  return seal(payload_of(message));
}

bool starts_as_program(std::string_view bytes) {
  return magic.starts_with(bytes.substr(0, magic.size()));
}

ProgramFile parse_program_file(std::string_view bytes, const std::string& origin) {
  if (bytes.size() < header_bytes || !bytes.starts_with(magic)) {
    throw Error(fmt::format("{} is not a lifc program, or its start is damaged", origin), remedy);
  }
  const std::uint32_t version = word_at(bytes, 4);
  if (version < 1 || version > program_format_version) {
    throw Error(fmt::format("{} has format version {}; this lifc reads versions 1 to {}", origin,
                            version, program_format_version),
                "use the lifc that wrote it, or compile the model again");
  }
  const std::string_view payload = bytes.substr(header_bytes);
  if (checksum(payload) != word_at(bytes, 8)) {
    throw Error(fmt::format("{} is damaged or truncated: its checksum is wrong", origin), remedy);
  }
  schema::ProgramFile message;
  if (payload.size() > INT_MAX ||
      !message.ParseFromArray(payload.data(), static_cast<int>(payload.size()))) {
    throw Error(fmt::format("{} is damaged: its content cannot be parsed", origin), remedy);
  }
  try {
    if (version == 1) migrate_from_version_1(message);
    return from_message(message);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", origin, error.what()), error.help());
  }
}

ProgramFile read_program_file(const std::filesystem::path& path) {
  return parse_program_file(read_file(path, INT_MAX), quote(path.string()));
}

}  // namespace lifc
