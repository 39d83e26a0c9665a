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

MemoryArray borrow(const std::string& option, const lifc_array& array) {
  constexpr std::size_t most_axes = 32;
  constexpr std::array<std::pair<char, std::size_t>, 5> types{
      {{'f', 4}, {'f', 8}, {'u', 1}, {'i', 4}, {'i', 8}}};
  const std::string name = option == "calibrate" ? "the calibration array"
                                                 : fmt::format("the {} array", printable(option));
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
  return guarded([&] {
    lifc::cli::CallOptions& call = required(options, "options")->call;
    call.values[required(name, "name")] =
        value != nullptr ? std::optional<std::string>(value) : std::nullopt;
    call.arrays.erase(name);
  });
}

lifc_status lifc_options_set_array(lifc_options* options, const char* name,
                                   const lifc_array* array) {
  return guarded([&] {
    lifc::cli::CallOptions& call = required(options, "options")->call;
    const std::string key = required(name, "name");
    call.arrays.insert_or_assign(key, borrow(key, *required(array, "array")));
    call.values.erase(key);
  });
}

void lifc_options_free(lifc_options* options) { delete options; }
