#include "runtime/hdf5/object.h"

#include <algorithm>
#include <limits>

#include "runtime/base/limits.h"

namespace lifc::hdf5 {
namespace {

const Object* find(const std::vector<Object>& objects, std::string_view name) {
  const auto found = std::ranges::find(objects, name, &Object::name);
  return found == objects.end() ? nullptr : &*found;
}

}  // namespace

const Object* Object::child(std::string_view child_name) const {
  return find(children, child_name);
}

const Object* Object::attribute(std::string_view attribute_name) const {
  return find(attributes, attribute_name);
}

std::size_t Object::size() const {
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  return limits::product(shape, most).value_or(most);
}

Object group(std::string name, std::vector<Object> children) {
  return {.name = std::move(name), .children = std::move(children)};
}

Object numbers(std::string name, std::vector<std::size_t> shape, std::vector<double> values,
               NumberType type) {
  return {std::move(name), Kind::numbers, type, std::move(shape), std::move(values)};
}

Object strings(std::string name, std::vector<std::size_t> shape, std::vector<std::string> values) {
  return {.name = std::move(name),
          .kind = Kind::strings,
          .shape = std::move(shape),
          .strings = std::move(values)};
}

Object text(std::string name, std::string value) {
  return strings(std::move(name), {}, {std::move(value)});
}

}  // namespace lifc::hdf5
