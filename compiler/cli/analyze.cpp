#include "compiler/cli/analyze.h"

#include <fmt/format.h>

#include <charconv>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {

std::vector<std::string> list_items(const std::string& text) {
  std::vector<std::string> items(1);
  for (const char c : text) {
    if (c == ',') {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  return items;
}

std::vector<std::size_t> whole_numbers(const Arguments& arguments, const std::string& name) {
  std::vector<std::size_t> numbers;
  for (const std::string& item : list_items(arguments.required(name))) {
    const char* end = item.data() + item.size();
    const auto [stop, error] = std::from_chars(item.data(), end, numbers.emplace_back());
    if (error == std::errc{} && stop == end) continue;
    throw Error(fmt::format("--{} cannot hold {}", name, quote(item)),
                "give whole numbers with commas between them");
  }
  return numbers;
}

std::size_t required_count(const Arguments& arguments, const std::string& name, std::size_t most) {
  arguments.required(name);
  return arguments.count(name, 1, most).value_or(0);
}

Command analyze_command() {
  return {.name = "analyze",
          .usage = "bound|relu|neuron|regions [options]",
          .summary = "Count exactly what another time step or neuron buys.",
          .kinds = {analyze_bound_command(), analyze_relu_command(), analyze_neuron_command(),
                    analyze_regions_command()}};
}

}  // namespace lifc::cli
