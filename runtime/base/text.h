#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace lifc {

/// Returns `text` with control characters, backslashes and invalid UTF-8 written as escapes, so
/// that a user's text cannot break a line or steer a terminal.
std::string printable(std::string_view text);

/// Returns at most so many characters, with an ellipsis in place of the middle.
std::string shortened(std::string_view text, std::size_t characters);

/// Returns `printable(text)` in single quotes, for names in messages.
std::string quote(std::string_view text);

/// Returns a shape as "[2, 3]".
std::string shape_text(std::span<const std::size_t> shape);

/// Returns "1 step" or "2 steps". The plural must be the noun plus "s".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace lifc
