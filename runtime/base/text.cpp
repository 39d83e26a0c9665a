#include "runtime/base/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <cstdint>
#include <iterator>

namespace lifc {
namespace {

std::string escaped(unsigned char byte) { return fmt::format("\\x{:02x}", byte); }

/// Requires valid UTF-8.
void append_printable(std::string_view text, std::string& result) {
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const std::uint32_t code = utf8::unchecked::next(next);
    if (code == '\\' || code == '\n') {
      result += code == '\n' ? "\\n" : "\\\\";
    } else if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      for (const unsigned char byte : std::string_view(start, next)) result += escaped(byte);
    } else {
      result.append(start, next);
    }
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (true) {
    const auto invalid = utf8::find_invalid(text.begin(), text.end());
    append_printable({text.begin(), invalid}, result);
    if (invalid == text.end()) return result;
    result += escaped(*invalid);
    text = {invalid + 1, text.end()};
  }
}

std::string shortened(std::string_view text, std::size_t characters) {
  std::string valid;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(valid));
  const auto count = static_cast<std::size_t>(utf8::distance(valid.begin(), valid.end()));
  if (count <= characters) return valid;
  auto cut = valid.begin();
  utf8::advance(cut, characters * 2 / 3, valid.end());
  auto rest = cut;
  utf8::advance(rest, count - characters, valid.end());
  return std::string(valid.begin(), cut) + "…" + std::string(rest, valid.end());
}

std::string quote(std::string_view text) { return "'" + printable(text) + "'"; }

std::string shape_text(std::span<const std::size_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace lifc
