#include "runtime/base/binning.h"

#include <fmt/format.h>

#include <charconv>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

double parse_width(const std::string& text) {
  double seconds = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, seconds).ptr == end && std::isnormal(seconds) &&
      seconds > 0)
    return seconds;
  throw Error(fmt::format("{} cannot be {}", option("bin"), quote(text)),
              "give a window's width in seconds, such as 0.01, or fit");
}

}  // namespace

Binning Binning::over(const Binning& stored) const {
  Binning result = has_width() ? *this : stored;
  result.from_first = from_first ? from_first : stored.from_first;
  result.binary = binary ? binary : stored.binary;
  result.own_lengths = own_lengths || stored.own_lengths;
  return result;
}

Binning parse_binning(const std::function<std::optional<std::string>(const std::string&)>& find) {
  const auto choice = [&](const char* name, const char* no, const char* yes) {
    const std::optional<std::string> text = find(name);
    if (!text || *text == no || *text == yes)
      return text ? std::optional(*text == yes) : std::nullopt;
    throw Error(fmt::format("{} cannot be {}", option(name), quote(*text)),
                fmt::format("choose {} or {}", no, yes));
  };
  const std::optional<std::string> width = find("bin");
  return {.seconds = width && *width != "fit" ? std::optional(parse_width(*width)) : std::nullopt,
          .fits = width == "fit",
          .from_first = choice("bin-origin", "zero", "first"),
          .binary = choice("events", "count", "binary"),
          .own_lengths = choice("lengths", "equal", "own").value_or(false)};
}

std::vector<std::pair<std::string, std::string>> settings_of(const Binning& binning) {
  std::vector<std::pair<std::string, std::string>> settings;
  if (binning.seconds) settings.emplace_back("bin", fmt::format("{}", *binning.seconds));
  if (binning.fits) settings.emplace_back("bin", "fit");
  if (binning.from_first)
    settings.emplace_back("bin-origin", *binning.from_first ? "first" : "zero");
  if (binning.binary) settings.emplace_back("events", *binning.binary ? "binary" : "count");
  if (binning.own_lengths) settings.emplace_back("lengths", "own");
  return settings;
}

}  // namespace lifc
