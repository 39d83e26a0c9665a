#include "models/theory/exact.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

constexpr std::size_t max_characters = 80;
constexpr int max_exponent = 60;

std::optional<Integer> parse_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || !std::ranges::all_of(text, [](char c) { return '0' <= c && c <= '9'; }))
    return std::nullopt;
  const Integer value(std::string(text), 10);
  return negative ? Integer(-value) : value;
}

std::optional<Rational> parse_decimal(std::string_view text) {
  long exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const auto given = parse_integer(text.substr(mark + 1));
    if (!given || abs(*given) > max_exponent) return std::nullopt;
    exponent = given->get_si();
    text = text.substr(0, mark);
  }
  std::string digits(text);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    if (digits.find_first_of("+-", point) != std::string::npos) return std::nullopt;
    digits.erase(point, 1);
    exponent -= static_cast<long>(digits.size() - point);
  }
  const auto mantissa = parse_integer(digits);
  if (!mantissa) return std::nullopt;
  Integer power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, static_cast<unsigned long>(std::abs(exponent)));
  return exponent < 0 ? Rational(Rational(*mantissa) / power) : Rational(*mantissa * power);
}

}  // namespace

Rational parse_rational(std::string_view what, std::string_view text) {
  if (text.size() > max_characters) {
    throw Error(fmt::format("{} has {} characters", what, text.size()),
                fmt::format("give a number of at most {}", max_characters));
  }
  const std::size_t slash = text.find('/');
  const auto top = parse_decimal(text.substr(0, slash));
  const auto bottom =
      slash == std::string_view::npos ? Rational(1) : parse_decimal(text.substr(slash + 1));
  if (top && bottom && *bottom != 0) return *top / *bottom;
  throw Error(fmt::format("{} cannot be {}", what, quote(text)),
              fmt::format("give a decimal or a fraction, such as 0.9 or 7/8, with any exponent "
                          "within {0} of zero",
                          max_exponent));
}

}  // namespace lifc::theory
