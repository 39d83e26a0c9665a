#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/api/command.h"
#include "compiler/api/trainer.h"
#include "compiler/capi/include/lifc/lifc.h"
#include "compiler/directory/compiled.h"

namespace lifc::capi {

/// How the process's callers write options.
Spelling spelling();

/// Each replaces an earlier value. An array's shape is copied, but not its data; a malformed one
/// throws.
void set(lifc_options& options, const std::string& key, const char* value);
void set(lifc_options& options, const std::string& key, const lifc_array* array);

}  // namespace lifc::capi

// NOLINTBEGIN(readability-identifier-naming): the C header names these.
struct lifc_options {
  std::vector<lifc::api::Setting> settings;
};

struct lifc_result {
  explicit lifc_result(lifc::api::Result from);

  lifc::api::Result result;
  std::string json;
  lifc_array output;
};

struct lifc_program {
  explicit lifc_program(std::shared_ptr<const lifc::Compiled> from);

  /// In memory. Steppers share it.
  std::shared_ptr<const lifc::Compiled> compiled;
  std::vector<lifc_file> listing;
};

struct lifc_trainer {
  explicit lifc_trainer(lifc::api::Request given) : request(std::move(given)), trainer(request) {}

  /// Its arrays are read only at the start.
  lifc::api::Request request;
  lifc::api::Trainer trainer;
};
// NOLINTEND(readability-identifier-naming)
