#pragma once

#include <memory>

#include "runtime/data/array_reader.h"
#include "runtime/data/hdf5_rows.h"

namespace lifc::data {

// `open_array` calls these once it has recognised the format.

std::unique_ptr<ArrayReader> open_npz(const ArrayRequest& request);
std::unique_ptr<ArrayReader> open_hdf5(const ArrayRequest& request);
std::unique_ptr<ArrayReader> open_folder(const ArrayRequest& request);
std::unique_ptr<ArrayReader> open_csv(const ArrayRequest& request);

bool is_nir_data(const hdf5::Object& root);
std::unique_ptr<ArrayReader> open_nir_data(const Hdf5Source& source, const ArrayRequest& request);

std::unique_ptr<ArrayReader> open_memory(const MemoryArray& array);

}  // namespace lifc::data
