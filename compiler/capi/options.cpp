#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler/capi/guard.h"
#include "compiler/capi/handles.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc::capi {

namespace {

MemoryArray borrow(const api::Setting& setting, const lifc_array& array) {
  constexpr std::size_t most_axes = 32;
  constexpr std::array<std::pair<char, std::size_t>, 5> types{
      {{'f', 4}, {'f', 8}, {'u', 1}, {'i', 4}, {'i', 8}}};
  const std::string name = fmt::format(
      "the {} array{}", setting.name == "calibrate" ? "calibration" : printable(setting.name),
      setting.input ? " " + quote(*setting.input) : "");
  // C lets the field hold any number, which C++ may not read as the enumeration.
  unsigned type = 0;
  std::memcpy(&type, &array.type, sizeof type);
  if (type >= types.size())
    throw Error(fmt::format("{} has the unknown type {}", name, type), "use a value of lifc_type");
  if (array.rank > most_axes)
    throw Error(fmt::format("{} has {} axes", name, array.rank), "set its rank");
  if (array.rank > 0) required(array.shape, "array->shape");
  std::vector shape(array.shape, array.shape + array.rank);
  if (std::ranges::count(shape, 0) == 0) {
    required(array.data, "array->data");
    if (!limits::product(shape, std::size_t{1} << 48))
      throw Error(fmt::format("{} has the impossible shape {}", name, shape_text(shape)),
                  "set its shape");
  }
  const auto [kind, bytes] = types[type];
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): each of the types exists.
  return {name, static_cast<const char*>(array.data), *data::Element::native(kind, bytes),
          std::move(shape)};
}

/// `key` is an option's name, and after a colon perhaps an input's.
api::Setting setting_of(const std::string& key) {
  const std::size_t colon = key.find(':');
  return {key.substr(0, colon),
          {},
          colon == std::string::npos ? std::nullopt : std::optional(key.substr(colon + 1))};
}

void replace(lifc_options& options, api::Setting setting) {
  std::erase_if(options.settings, [&](const api::Setting& old) {
    return old.name == setting.name && old.input == setting.input;
  });
  options.settings.push_back(std::move(setting));
}

}  // namespace

void set(lifc_options& options, const std::string& key, const char* value) {
  api::Setting setting = setting_of(key);
  if (value != nullptr) setting.value = value;
  replace(options, std::move(setting));
}

void set(lifc_options& options, const std::string& key, const lifc_array* array) {
  api::Setting setting = setting_of(key);
  setting.value = borrow(setting, *required(array, "array"));
  replace(options, std::move(setting));
}

}  // namespace lifc::capi

using namespace lifc::capi;

lifc_status lifc_options_create(lifc_options** options) {
  clear(options);
  return guarded([&] {
    lifc_options*& made = *required(options, "options");
    made = std::make_unique<lifc_options>().release();
  });
}

lifc_status lifc_options_set(lifc_options* options, const char* name, const char* value) {
  return guarded([&] { set(*required(options, "options"), required(name, "name"), value); });
}

lifc_status lifc_options_set_array(lifc_options* options, const char* name,
                                   const lifc_array* array) {
  return guarded([&] { set(*required(options, "options"), required(name, "name"), array); });
}

void lifc_options_free(lifc_options* options) { delete options; }
