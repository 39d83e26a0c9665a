#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Numbers and long text, as a reader wants them.

namespace lifc::report {

/// Returns part / whole, or 0 if the whole is 0.
double ratio(double part, double whole);

/// Returns "−1,234".
std::string grouped(std::int64_t number);
/// Returns "1 core" or "1,200 cores". The plural must be the noun plus "s".
std::string amount(std::uint64_t count, std::string_view noun);
/// Returns "12.34%". Rounding never makes all or nothing of a share that is neither.
std::string percent(double share, int decimals = 2);
/// Returns a difference of shares as "+0.20" or "−0.20".
std::string points(double difference);
/// Returns "0.9987" or "−0.2500".
std::string r2_text(double r2);
/// Returns three significant digits, or all those before the point.
std::string rounded(double number);
/// Returns "1.23 µs" for 1.23e-6 and "s".
std::string with_prefix(double number, std::string_view unit);

}  // namespace lifc::report
