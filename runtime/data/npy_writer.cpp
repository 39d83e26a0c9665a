#include "runtime/data/npy_writer.h"

#include <fmt/format.h>

#include <bit>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <type_traits>

namespace lifc {
namespace {

std::size_t size_of(const std::vector<std::size_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

/// Returns the version 1 header that NumPy itself would accept, padded to 64 bytes.
template <class T>
std::string header_of(const std::vector<std::size_t>& shape) {
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 std::endian::native == std::endian::little ? '<' : '>',
                                 std::is_floating_point_v<T> ? 'f' : 'i', sizeof(T),
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr std::size_t prefix_bytes = 10;
  text.append(63 - (prefix_bytes + text.size()) % 64, ' ');
  text += '\n';
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() & 255U) +
         static_cast<char>(text.size() >> 8U) + text;
}

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

template <class T>
std::string npy_bytes(const std::vector<std::size_t>& shape, std::span<const T> values) {
  if (values.size() != size_of(shape)) throw std::logic_error("npy values do not fit the shape");
  return header_of<T>(shape).append(bytes_of(values));
}

template <class T>
NpyWriter<T>::NpyWriter(const std::filesystem::path& path, const std::vector<std::size_t>& shape)
    : file_(path), remaining_(size_of(shape)) {
  file_.write(header_of<T>(shape));
}

template <class T>
void NpyWriter<T>::append(std::span<const T> values) {
  if (values.size() > remaining_) throw std::logic_error("more npy values than the shape holds");
  remaining_ -= values.size();
  file_.write(bytes_of(values));
}

template <class T>
void NpyWriter<T>::commit() {
  if (remaining_ != 0) throw std::logic_error("fewer npy values than the shape holds");
  file_.commit();
}

template std::string npy_bytes(const std::vector<std::size_t>&, std::span<const float>);
template std::string npy_bytes(const std::vector<std::size_t>&, std::span<const double>);
template std::string npy_bytes(const std::vector<std::size_t>&, std::span<const std::int16_t>);
template std::string npy_bytes(const std::vector<std::size_t>&, std::span<const std::int32_t>);
template class NpyWriter<float>;
template class NpyWriter<std::int32_t>;

}  // namespace lifc
