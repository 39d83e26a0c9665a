#pragma once

#include <cstddef>
#include <vector>

#include "runtime/data/array_reader.h"
#include "runtime/data/csv_table.h"

namespace lifc::data {

/// Returns the columns, counted from 0, that hold the requested inputs or labels: at least one.
/// Adds to `info` a note on the columns left out, and a remedy should the rest not fit.
std::vector<std::size_t> choose_columns(const CsvTable& table, const ArrayRequest& request,
                                        ArrayInfo& info);

}  // namespace lifc::data
