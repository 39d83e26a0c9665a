#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "runtime/data/binary_array.h"
#include "runtime/data/events.h"

// Recordings that are each a file or a member of an archive: structured npy arrays, as Tonic makes
// them, and N-MNIST's .bin files.

namespace lifc::data {

/// Whether it declares records with a time and an address.
bool holds_events(const BinaryHeader& header);

/// Whether a file that has no other format's signature is a .bin file of events.
bool is_event_bin(const std::filesystem::path& path, std::string_view start);

/// Opens a recording at its first byte.
using OpenRecording = std::function<std::unique_ptr<ByteSource>(std::size_t)>;

/// `name` is already quoted.
std::unique_ptr<EventSource> event_files(std::string name, std::size_t count, OpenRecording open);

}  // namespace lifc::data
