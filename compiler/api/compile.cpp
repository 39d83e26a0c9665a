#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/command.h"
#include "compiler/api/compiling.h"
#include "compiler/api/inputs.h"
#include "compiler/api/netx_models.h"
#include "compiler/pipeline/bit_search.h"
#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

Json describe_search(const BitSearch& search, Result& result) {
  Json::List layers;
  std::vector<std::string> texts;
  for (const auto& [name, bits] : search.layer_bits) {
    layers.push_back({{"layer", name}, {"weight_bits", bits}});
    texts.push_back(fmt::format("{}={}", printable(name), bits));
  }
  result.text += fmt::format(
      "  search     {:.2f} points lost (standard error {:.2f}) on {} not used for fitting; on "
      "training data, that is too low\n"
      "  keep it    with {} {}\n",
      100 * search.drop, 100 * search.standard_error, counted(search.judged_samples, "sample"),
      opt::weight_bits(), fmt::join(texts, ","));
  return {{"layers", layers},
          {"drop", search.drop},
          {"standard_error", search.standard_error},
          {"judged_samples", search.judged_samples}};
}

void warn_of_unused_data_options(const Request& request, Result& result) {
  const std::vector<Option> used{opt::threads, opt::allow_loss, opt::bin, opt::bin_origin,
                                 opt::events};
  for (const Option& option : data_options(opt::calibrate).options) {
    if (std::ranges::count(used, option) == 0 && request.has(option))
      result.warnings.push_back(option() + " has no effect without " + opt::calibrate());
  }
}

Result compile_model(const Request& request) {
  const std::string& path = request.operand("a NIR model");
  const Target& target = find_target(request.required(opt::target));
  if (!request.in_memory) request.require(opt::output);
  CompileOptions options = compile_options(request, target);
  Result result;
  if (const auto chain = netx::read_chain(path)) {
    hand_over(request, restate_chain(request, *chain, target, result), target, options, nullptr,
              result);
    return result;
  }
  Model model = read_model_to_compile(request, target, options);
  const std::optional<double> allowed_drop = max_drop(request);
  Batch data;
  if (request.has(opt::calibrate) || allowed_drop) {
    data = read_calibration(request, model, result);
    options.steps = data.input.steps;
    if (!allowed_drop) options.calibration = std::move(data.input);
  } else if (model.settings.steps) {
    options.steps = *model.settings.steps;
    warn_of_unused_data_options(request, result);
  } else {
    throw Error("the number of time steps is unknown",
                fmt::format("give {} T as in training, or {} with sequences", opt::steps(),
                            opt::calibrate()));
  }

  std::optional<BitSearch> search;
  if (allowed_drop) search = search_bits(model.network, target, options, data, *allowed_drop);
  Compilation compilation =
      search ? std::move(search->compilation) : quantize_model(model.network, target, options);
  result.warn(model.warnings);
  model.settings.steps = options.steps;
  const Json searched = search ? describe_search(*search, result) : Json();
  hand_over(request, std::move(compilation), target, options, &model, result);
  if (search) result.json.set("bit_search", searched);
  return result;
}

}  // namespace

Command compile_command() {
  const Option search = opt::max_drop.described(
      "find the fewest bits per layer within this loss of accuracy or R²; needs validation data to "
      "calibrate on, with its labels or targets");
  OptionGroup compiling = compiling_options();
  compiling.options.insert(compiling.options.end(), {search, opt::no_overflow});
  return {"compile",
          "MODEL",
          {opt::target, opt::steps, opt::calibrate, opt::output_directory},
          "Quantize a NIR model, or take a NetX file as it is, and emit it for a chip.",
          {compiling, model_options(), data_options(opt::calibrate)},
          compile_model};
}

}  // namespace lifc::api
