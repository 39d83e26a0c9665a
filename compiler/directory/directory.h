#pragma once

#include <filesystem>
#include <map>
#include <string>

// Writing a compiled directory without losing a file.

namespace lifc {

inline constexpr const char* program_name = "program.lifc";
inline constexpr const char* model_name = "model.nir";
/// In its place, for a model with nodes that NIR lacks.
inline constexpr const char* own_model_name = "model.lifc";

/// The bytes of a compiled directory's files, by their paths within it.
using DirectoryFiles = std::map<std::string, std::string>;

/// Throws unless a compile may write to `path`, so that a user learns of it before the work.
void check_output_directory(const std::filesystem::path& path);

/// Returns the compiled directory whose compile wrote a file, or an empty path.
std::filesystem::path compiled_directory_of(const std::filesystem::path& file);

/// Writes them into a folder that nobody else uses.
void write_files(const std::filesystem::path& folder, const DirectoryFiles& files);

/// Replaces the files of an earlier compile unless they were changed, keeps all others, and on
/// failure leaves everything as it was.
void write_directory(const std::filesystem::path& path, const DirectoryFiles& files);

}  // namespace lifc
