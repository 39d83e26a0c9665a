#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/api/command.h"
#include "models/theory/relu_bound.h"
#include "models/theory/spiking_bound.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

constexpr std::size_t default_steps = 8;
constexpr std::size_t widest_shown_matrix = 32;

void add_number(Result& result, const std::string& key, const std::string& label,
                const theory::Integer& number) {
  const std::string digits = number.get_str();
  result.json.set(key, digits);
  const std::string shown = digits.size() <= 72
                                ? digits
                                : fmt::format("{}.{}...e{}  (the JSON has every digit)", digits[0],
                                              digits.substr(1, 11), digits.size() - 1);
  result.text += fmt::format("  {:<22}{}\n", label, shown);
}

Result run_bound(const Request& request) {
  request.require_no_operand();
  const std::size_t inputs = request.required(opt::inputs);
  const std::size_t width = request.required(opt::width);
  const std::size_t steps = request.required(opt::steps);
  Result result{fmt::format("the most regions for {}, {} in the first layer and {}:\n",
                            counted(inputs, "input"), counted(width, "neuron"),
                            counted(steps, "step"))};
  add_number(result, "bound", "bound", theory::spiking_bound(inputs, width, steps));
  add_number(result, "with_another_step", "with another step",
             theory::spiking_bound(inputs, width, steps + 1));
  add_number(result, "with_another_neuron", "with another neuron",
             theory::spiking_bound(inputs, width + 1, steps));
  return result;
}

std::string matrix_text(const std::vector<std::vector<std::string>>& rows) {
  std::size_t longest = 0;
  for (const auto& row : rows) {
    for (const std::string& entry : row) longest = std::max(longest, entry.size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& entry : row) text += fmt::format("{:>{}}", entry, longest + 2);
    text += '\n';
  }
  return text;
}

void add_matrices(Result& result, const std::set<std::size_t>& widths) {
  std::vector<Json> all;
  for (const std::size_t width : widths) {
    Json& matrices = all.emplace_back(Json{{"width", width}});
    const auto add = [&](const char* key, const char* title, const theory::Matrix& matrix) {
      std::vector<std::vector<std::string>> rows;
      for (const auto& row : matrix) {
        rows.emplace_back();
        for (const theory::Rational& entry : row) rows.back().push_back(entry.get_str());
      }
      matrices.set(key, rows);
      result.text += fmt::format("\nwidth {}, {}:\n{}", width, title, matrix_text(rows));
    };
    add("naive", "naive", theory::bound_matrix(theory::naive_collection, width));
    add("zaslavsky", "Zaslavsky", theory::bound_matrix(theory::zaslavsky_collection, width));
    add("binomial", "binomial = P J P^-1",
        theory::bound_matrix(theory::binomial_collection, width));
    const theory::Decomposition parts = theory::binomial_decomposition(width);
    add("p", "P", parts.p);
    add("j", "J", parts.j);
    add("p_inverse", "P^-1", parts.p_inverse);
  }
  result.json.set("matrices", all);
}

Result run_relu(const Request& request) {
  request.require_no_operand();
  const std::vector<std::size_t> widths = whole_numbers(opt::widths, request.required(opt::widths));
  if (widths.empty()) throw Error(opt::widths() + " is empty", "give at least two");
  const std::size_t steps = request[opt::steps].value_or(default_steps);
  const std::set<std::size_t> distinct(widths.begin() + 1, widths.end());
  if (request.has(opt::matrices) && distinct.upper_bound(widest_shown_matrix) != distinct.end()) {
    throw Error(
        fmt::format("{} cannot show a layer of width {}", opt::matrices(), *distinct.rbegin()),
        fmt::format("give widths of at most {}", widest_shown_matrix));
  }
  Result result{fmt::format("the most regions for {} and {}:\n", counted(widths[0], "input"),
                            counted(widths.size() - 1, "layer"))};
  add_number(result, "naive", "ReLU, naive", theory::relu_bound(theory::naive_collection, widths));
  add_number(result, "zaslavsky", "ReLU, Zaslavsky",
             theory::relu_bound(theory::zaslavsky_collection, widths));
  add_number(result, "binomial", "ReLU, binomial",
             theory::relu_bound(theory::binomial_collection, widths));
  if (distinct.size() == 1) {
    add_number(result, "closed_form", "  by its closed form",
               theory::equal_width_bound(widths[0], widths[1], widths.size() - 1));
  }
  add_number(result, "spiking", "spiking, " + counted(steps, "step"),
             theory::spiking_bound(widths[0], widths[1], steps));
  result.json.set("steps", steps);
  if (request.has(opt::matrices)) add_matrices(result, distinct);
  return result;
}

}  // namespace

Command analyze_bound_command() {
  const std::vector<Option> all{opt::inputs, opt::width.described("neurons in the first layer"),
                                opt::steps.described("time steps")};
  return {"bound",
          "",
          all,
          "Bound the regions of a spiking network, whatever its depth.",
          {{"The network", all}},
          run_bound};
}

Command analyze_relu_command() {
  return {"relu",
          "",
          {opt::widths},
          "Bound the regions of a ReLU network, beside a spiking one of the same widths.",
          {{"The network",
            {opt::widths, opt::steps.described("time steps of the spiking one (default 8)"),
             opt::matrices}}},
          run_relu};
}

}  // namespace lifc::api
