#include "runtime/base/option.h"

#include <algorithm>

namespace lifc {
namespace {

/// Stands on both sides of the name.
constexpr char mark = '\x1f';

std::string spelled_name(std::string name, Spelling spelling) {
  if (spelling == Spelling::flag) return name == "output" ? "-o" : "--" + name;
  std::ranges::replace(name, '-', '_');
  return "`" + (name == "from" ? "source" : name == "input" ? "x" : name) + "`";
}

}  // namespace

std::string option(std::string_view name) { return mark + std::string(name) + mark; }

std::string first_option(std::string_view text) {
  const std::size_t start = std::min(text.find(mark), text.size() - 1) + 1;
  return std::string(text.substr(start, text.find(mark, start) - start));
}

std::string spelled(std::string_view text, Spelling spelling) {
  std::string result;
  for (std::size_t start = 0; (start = text.find(mark)) != std::string_view::npos;) {
    const std::string name = first_option(text);
    result.append(text.substr(0, start)).append(spelled_name(name, spelling));
    text.remove_prefix(std::min(start + name.size() + 2, text.size()));
  }
  return result.append(text);
}

}  // namespace lifc
