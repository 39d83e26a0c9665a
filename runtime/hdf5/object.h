#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace lifc::hdf5 {

enum class Kind {
  group,
  numbers,  ///< integers, reals and enumerations (h5py's booleans) of any width and byte order
  strings,  ///< of fixed or variable length
  ragged,   ///< lists of integers or reals, each of its own length
  other,    ///< compounds, references and the like, which cannot be read
};

/// How numbers are written. Reading reports the nearest of these.
enum class NumberType { float32, float64, int64, boolean };

/// A group, a dataset or an attribute.
struct Object {
  std::string name;
  Kind kind = Kind::group;
  NumberType type = NumberType::float64;
  /// Empty for a scalar.
  std::vector<std::size_t> shape;
  /// In row-major order. `File` fills these for attributes only; datasets are read on request.
  std::vector<double> numbers;
  std::vector<std::string> strings;
  /// `File` sorts both by name.
  std::vector<Object> children;
  std::vector<Object> attributes;
  /// Its place in the file, such as "/node/type". `File` sets it; writing ignores it.
  std::string path;

  /// These return null if there is none of that name.
  const Object* child(std::string_view child_name) const;
  const Object* attribute(std::string_view attribute_name) const;

  /// The number of values that its shape declares, or the largest std::size_t if that overflows.
  std::size_t size() const;

  bool operator==(const Object&) const = default;
};

Object group(std::string name, std::vector<Object> children = {});
Object numbers(std::string name, std::vector<std::size_t> shape, std::vector<double> values,
               NumberType type = NumberType::float64);
Object strings(std::string name, std::vector<std::size_t> shape, std::vector<std::string> values);
/// Returns a scalar string.
Object text(std::string name, std::string value);

}  // namespace lifc::hdf5
