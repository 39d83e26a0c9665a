#pragma once

#include "tables.h"

/// Returns what is wrong with `bytes` bytes of tables, or NULL. Tables that pass may compute
/// anything, but they keep each core within its own memory and every loop finite.
const char* lifc_tables_fault(const struct LifcNetwork* network, uint32_t bytes);
