#include "compiler/report/wording.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace lifc::report {

double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

std::string grouped(std::int64_t number) {
  std::string digits = std::to_string(std::abs(number));
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return number < 0 ? "−" + digits : digits;
}

std::string amount(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(static_cast<std::int64_t>(count)), noun,
                     count == 1 ? "" : "s");
}

std::string percent(double share, int decimals) {
  const auto text = [&](double value) { return fmt::format("{:.{}f}%", value, decimals); };
  const double unit = std::pow(10, -decimals);
  if (share > 0 && text(100 * share) == text(0)) return "<" + text(unit);
  if (share < 1 && text(100 * share) == text(100)) return ">" + text(100 - unit);
  return text(100 * share);
}

std::string points(double difference) {
  const char* sign = difference < 0 ? "−" : difference > 0 ? "+" : "";
  return fmt::format("{}{:.2f}", sign, 100 * std::abs(difference));
}

std::string r2_text(double r2) { return fmt::format("{}{:.4f}", r2 < 0 ? "−" : "", std::abs(r2)); }

std::string rounded(double number) {
  if (std::abs(number) >= 100 && std::abs(number) < 1e15) return grouped(std::llround(number));
  return fmt::format("{}{:.3g}", number < 0 ? "−" : "", std::abs(number));
}

std::string with_prefix(double number, std::string_view unit) {
  constexpr std::array prefixes{"", "m", "µ", "n", "p"};
  std::size_t k = 0;
  for (; number > 0 && number < 0.9995 && k + 1 < prefixes.size(); ++k) number *= 1000;
  return fmt::format("{} {}{}", rounded(number), prefixes[k], unit);
}

}  // namespace lifc::report
