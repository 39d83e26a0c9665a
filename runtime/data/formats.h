#pragma once

#include <memory>

#include "runtime/data/array_reader.h"

namespace lifc::data {

// `open_array` calls these once it has recognised the format.

std::unique_ptr<ArrayReader> open_npz(const ArrayRequest& request);
std::unique_ptr<ArrayReader> open_nir_data(const ArrayRequest& request);
std::unique_ptr<ArrayReader> open_csv(const ArrayRequest& request);

std::unique_ptr<ArrayReader> open_memory(const MemoryArray& array);

}  // namespace lifc::data
