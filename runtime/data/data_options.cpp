#include "runtime/data/data_options.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Returns NaN unless all of `text` is a number.
double parse_decimal(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('+')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? value : std::nan("");
}

}  // namespace

Encoding parse_encoding(std::string_view text) {
  if (text == "direct") return Encoding::direct;
  if (text == "rate") return Encoding::rate;
  if (text == "latency") return Encoding::latency;
  throw Error(fmt::format("{} is not an encoding", quote(text)), "choose direct, rate or latency");
}

double parse_scale(std::string_view text) {
  const std::size_t slash = text.find('/');
  const double divisor = slash == text.npos ? 1 : parse_decimal(text.substr(slash + 1));
  const double scale = divisor == 0 ? 0 : parse_decimal(text.substr(0, slash)) / divisor;
  if (std::isfinite(scale) && scale != 0) return scale;
  throw Error(fmt::format("the input scale {} is not a finite number other than 0", quote(text)),
              fmt::format("give {} a decimal such as 0.5, or a fraction such as 1/255",
                          option("input-scale")));
}

}  // namespace lifc
