#include "compiler/report/html.h"

#include <fmt/format.h>

#include <cmath>

#include "runtime/base/text.h"

namespace lifc::report {

Html::Html(std::string_view text) {
  // Backslashes go round `printable`, because messages hold names that it has escaped already.
  while (true) {
    const std::size_t special = text.find_first_of("<>&\"'\\");
    markup_ += printable(text.substr(0, special));
    if (special == std::string_view::npos) return;
    markup_ += fmt::format("&#{};", int{text[special]});
    text.remove_prefix(special + 1);
  }
}

Html::Html(double number)
    : markup_(fmt::format("{}", std::isfinite(number) ? std::round(100 * number) / 100 + 0.0 : 0)) {
}

void Html::fill(std::string_view pattern, std::initializer_list<Html> values) {
  for (const Html& value : values) {
    const std::size_t gap = pattern.find("{}");
    markup_ += pattern.substr(0, gap);
    markup_ += value.markup_;
    pattern.remove_prefix(gap + 2);
  }
  markup_ += pattern;
}

}  // namespace lifc::report
