#include "compiler/api/suggest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace lifc::api {
namespace {

/// Counts the insertions, deletions, replacements and swaps of neighbours between two words.
std::size_t slips_between(std::string_view a, std::string_view b) {
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(table[0].begin(), table[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    table[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      std::size_t& slips = table[i][j];
      slips = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1,
                        table[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        slips = std::min(slips, table[i - 2][j - 2] + 1);
    }
  }
  return table.back().back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names,
                         std::string (*show)(std::string_view)) {
  constexpr std::size_t longest = 40;
  std::string word(typed.substr(0, longest));
  for (char& letter : word)
    letter =
        letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::size_t allowed = std::min<std::size_t>((word.size() + 1) / 4, 3);
  std::size_t best = allowed + 1;
  std::vector<std::string> nearest;
  for (const std::string& name : names) {
    // A part of a name ranks behind any slip that is allowed.
    const bool overlaps =
        word.size() >= 3 &&
        (name.find(word) != std::string::npos ||
         word.starts_with(name.substr(0, std::max<std::size_t>(name.size(), 6) - 1)));
    const std::size_t slips = std::min(slips_between(word, name), overlaps ? allowed + 1 : longest);
    if (slips < best) nearest.clear();
    best = std::min(best, slips);
    if (slips == best && (slips <= allowed || overlaps))
      nearest.push_back(show != nullptr ? show(name) : name);
  }
  return nearest.empty() ? "" : fmt::format("did you mean {}? ", fmt::join(nearest, " or "));
}

}  // namespace lifc::api
