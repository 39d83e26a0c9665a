#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/base/option.h"

namespace lifc::report {

/// Markup with a "{}" for each of its values. Only a constant can be one, so no user's text can.
template <std::size_t Values>
struct Pattern {
  consteval Pattern(const char* markup) : text(markup) {
    std::size_t gaps = 0;
    for (const char* at = markup; *at != 0; ++at) gaps += at[0] == '{' && at[1] == '}' ? 1 : 0;
    if (gaps != Values) throw std::logic_error("a pattern needs one gap for each value");
  }

  const char* text;
};

/// A piece of HTML or SVG. Tags come only from patterns; every other string is escaped on the way
/// in, and stays text between tags or in a quoted attribute.
class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  template <std::integral T>
  Html(T number) : markup_(std::to_string(number)) {}
  /// A coordinate, to two decimals.
  Html(double number);

  template <class... Values>
  void add(Pattern<sizeof...(Values)> pattern, const Values&... values) {
    fill(pattern.text, {Html(values)...});
  }
  void operator+=(const Html& more) { markup_ += more.markup_; }

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  void fill(std::string_view pattern, std::initializer_list<Html> values);

  std::string markup_;
};

template <class... Values>
Html html(Pattern<sizeof...(Values)> pattern, const Values&... values) {
  Html result;
  result.add(pattern, values...);
  return result;
}

/// A page is read apart from any program, so it spells options as the command line does.
inline std::string with_flags(std::string_view message) { return spelled(message, Spelling::flag); }
inline std::string flag(std::string_view name) { return with_flags(option(name)); }

}  // namespace lifc::report
