#pragma once

#include <map>
#include <string>

namespace lifc {

/// Returns an npz archive of npy files, which are given by their keys. `comment` marks the archive.
std::string npz_bytes(const std::map<std::string, std::string>& arrays, const std::string& comment);

}  // namespace lifc
