#include "runtime/data/array_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::data {
namespace {

std::string listing(std::span<const Candidate> candidates) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> entries;
  for (const Candidate& candidate : candidates.first(std::min(candidates.size(), most_listed))) {
    entries.push_back(quote(candidate.name) + " " +
                      (candidate.events     ? "(events)"
                       : candidate.readable ? shape_text(candidate.shape)
                                            : "(unreadable)"));
  }
  if (candidates.size() > most_listed) {
    entries.push_back(fmt::format("and {} more", candidates.size() - most_listed));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

bool in_natural_order(std::string_view a, std::string_view b) {
  const auto key = [](std::string_view name) {
    const std::string_view stem = name.substr(0, name.rfind('.'));
    std::string_view number = stem.substr(without_number(stem).size());
    while (number.starts_with('0')) number.remove_prefix(1);
    return std::tuple(without_number(stem), number.size(), number, name);
  };
  return key(a) < key(b);
}

bool is_label_name(std::string_view name) {
  constexpr std::array<std::string_view, 7> words = {"label",  "labels",  "class", "classes",
                                                     "target", "targets", "y"};
  constexpr std::array<std::string_view, 9> qualifiers = {"test", "train", "val",   "valid", "true",
                                                          "id",   "idx",   "index", "class"};
  const std::string lower = lower_case(name.substr(name.rfind('/') + 1));
  const auto in = [](const auto& list, std::string_view word) {
    return std::ranges::find(list, word) != list.end();
  };
  const std::size_t gap = lower.find_first_of("_- ");
  if (gap == lower.npos) return in(words, lower);
  const std::string first = lower.substr(0, gap);
  const std::string second = lower.substr(gap + 1);
  return (in(words, first) && in(qualifiers, second)) ||
         (in(qualifiers, first) && in(words, second));
}

std::size_t choose_array(const ArrayRequest& request, std::span<const Candidate> candidates) {
  const std::string file = file_label(request.path);
  if (candidates.empty()) {
    throw Error(fmt::format("{} holds no arrays", file), "check the step that saved it");
  }
  if (!request.array.empty()) {
    const auto named = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
      return request.array == candidate.name || request.array == "/" + candidate.name;
    });
    if (named != candidates.end()) return named - candidates.begin();
    throw Error(fmt::format("{} has no array {}; it holds {}", file, quote(request.array),
                            listing(candidates)),
                fmt::format("give {} one of these names", request.option()));
  }
  if (candidates.size() == 1) return 0;

  std::vector<std::size_t> fitting;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& candidate = candidates[i];
    if (candidate.events ? request.data != nullptr
                         : candidate.readable && (!request.fits || request.fits(candidate.shape)))
      fitting.push_back(i);
  }
  const bool labels = request.role != Role::inputs;
  const auto suits = [&](std::size_t i) { return is_label_name(candidates[i].name) == labels; };
  // Inputs are never taken from the labels; labels have another name only if none has theirs.
  if (!labels || std::ranges::any_of(candidates, is_label_name, &Candidate::name)) {
    std::erase_if(fitting, [&](std::size_t i) { return !suits(i); });
  }
  if (fitting.size() == 1) return fitting[0];
  throw Error(
      fmt::format("{} of the arrays in {} could be the {}: it holds {}",
                  fitting.empty() ? "none" : "several", file,
                  labels ? "labels of this data" : "input of this network", listing(candidates)),
      fmt::format("choose one with {} NAME{}", request.option(),
                  labels || fitting.size() < 2
                      ? ""
                      : "; if each is one sequence, name them all, as in 'arr_*'"));
}

}  // namespace lifc::data
