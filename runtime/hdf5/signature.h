#pragma once

#include <filesystem>
#include <string_view>

namespace lifc::hdf5 {

/// The bytes with which an HDF5 file starts, unless it has a user block.
inline constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";

/// Throws unless the file has the signature, and says what it seems to be instead.
void require_signature(const std::filesystem::path& path);

}  // namespace lifc::hdf5
