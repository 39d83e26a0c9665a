#pragma once

#include <string>
#include <string_view>

// A message mentions an option by its name, and each way into lifc spells that in its own manner.

namespace lifc {

enum class Spelling {
  flag,     ///< the command line's
  keyword,  ///< Python's
};

/// Returns a mention of the option `name`, which compiler/api/options.h declares. No text that has
/// passed `printable` can pose as one.
std::string option(std::string_view name);

/// Returns the text with its mentions spelled out.
std::string spelled(std::string_view text, Spelling spelling);

/// Returns the name of the first option that the text mentions, or an empty string.
std::string first_option(std::string_view text);

}  // namespace lifc
