#pragma once

#include <gmpxx.h>

#include <string_view>

namespace lifc::theory {

using Integer = mpz_class;
using Rational = mpq_class;

/// Reads a decimal ("0.9", "-1e-3") or a fraction ("7/8") without rounding. `what` names the value
/// in an error.
Rational parse_rational(std::string_view what, std::string_view text);

}  // namespace lifc::theory
