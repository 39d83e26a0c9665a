#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/binary_array.h"

namespace lifc::data {
namespace {

constexpr std::size_t max_header_bytes = std::size_t{1} << 20;
/// NumPy's own limit.
constexpr std::size_t max_axes = 64;

/// Parses the Python dictionary that describes an npy array.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

  BinaryHeader parse() {
    std::optional<Element> element;
    std::optional<Shape> shape;
    std::optional<bool> fortran_order;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        element = accept("[") ? records() : type(string());
      } else if (key == "shape") {
        shape = tuple();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else {
        fail(fmt::format("has the unknown key {}", quote(key.substr(0, 40))));
      }
      accept(",");
    }
    if (!element || !shape || !fortran_order) fail("lacks descr, shape or fortran_order");
    return {*shape, *element, 0, *fortran_order, fields_, record_bytes_};
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    fail_as_damaged(name_, fmt::format("its npy header {}", cause));
  }

  [[noreturn]] void fail_on_type(std::string_view held) const {
    throw UnreadableType(
        fmt::format("{} holds {}; lifc reads booleans, integers and floats up to 64 bits", name_,
                    held),
        "save a plain array of numbers, as from np.asarray(x, dtype=np.float32); or a list of "
        "recordings with np.savez(path, *recordings)");
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("lacks '{}' at {}", token, quote(rest_.substr(0, 20))));
  }

  std::string_view string() {
    const char mark = accept("\"") ? '"' : '\'';
    if (mark == '\'') expect("'");
    const std::size_t end = rest_.find(mark);
    if (end == std::string_view::npos) fail("has a string without an end");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      std::size_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || shape.size() == max_axes) fail("has an impossible shape");
      rest_.remove_prefix(end - rest_.data());
      shape.push_back(extent);
      accept("L");  // Python 2 marked long integers.
      accept(",");
    }
    return shape;
  }

  /// Takes the byte order from the front of `text`.
  static std::optional<Element> number_type(std::string_view& text) {
    const bool big_endian = text.starts_with('>') ||
                            (!text.starts_with('<') && std::endian::native == std::endian::big);
    if (text.find_first_of("<>|=") == 0) text.remove_prefix(1);
    return text.size() == 2 ? Element::find(text[0], text[1] - '0', big_endian) : std::nullopt;
  }

  /// Reads the fields after a '[', and returns a type that stands for their bytes.
  Element records() {
    while (!accept("]")) {
      expect("(");
      const std::string_view name = string();
      expect(",");
      if (accept("[")) fail_on_type("nested records");
      std::string_view text = string();
      if (!accept(")")) fail_on_type("records with arrays in them");
      accept(",");
      // An aligned record has nameless padding.
      if (std::uint8_t padding = 0; text.starts_with("|V")) {
        std::from_chars(text.data() + 2, text.data() + text.size(), padding);
        record_bytes_ += padding;
        continue;
      }
      fields_.push_back({std::string(name), type(text), record_bytes_});
      record_bytes_ += fields_.back().element.bytes();
    }
    if (fields_.empty()) fail_on_type("records without fields");
    return type("|u1");
  }

  Element type(std::string_view whole) const {
    std::string_view text = whole;
    if (const auto element = number_type(text)) return *element;
    if (text.starts_with('O')) fail_on_type("pickled Python objects, such as ragged lists");
    if (text.find_first_of("US") == 0) fail_on_type("text");
    if (text.starts_with('c')) fail_on_type("complex numbers");
    fail_on_type(fmt::format("the type {}", quote(whole.substr(0, 40))));
  }

  std::string_view rest_;
  std::string_view name_;
  std::vector<RecordField> fields_;
  std::size_t record_bytes_ = 0;
};

}  // namespace

BinaryHeader read_npy_header(ByteSource& source) {
  std::array<char, 8> start{};
  source.read_exactly(start);
  if (std::string_view(start.data(), 6) != "\x93NUMPY") {
    fail_as_damaged(source.name(), "it does not start as an npy file does");
  }
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    throw Error(fmt::format("{} has npy version {}; lifc reads 1 to 3", source.name(), version),
                "save it again with np.save");
  }
  std::string digits(version == 1 ? 2 : 4, '\0');
  source.read_exactly(digits);
  std::size_t length = 0;
  for (std::size_t i = digits.size(); i-- > 0;) {
    length = length << 8U | static_cast<unsigned char>(digits[i]);
  }
  if (length > max_header_bytes) {
    fail_as_damaged(source.name(), fmt::format("it declares an npy header of {} bytes", length));
  }
  std::string text(length, '\0');
  source.read_exactly(text);
  BinaryHeader header = HeaderParser(text, source.name()).parse();
  header.bytes = start.size() + digits.size() + length;
  return header;
}

}  // namespace lifc::data
