#include "compiler/pipeline/bit_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "compiler/pipeline/runner.h"
#include "compiler/pipeline/score.h"
#include "compiler/quantize/grid.h"
#include "runtime/base/error.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

constexpr std::size_t fewest_samples = 100;
constexpr std::size_t judged_at_once = 64;

/// Returns the samples for fitting and those for judging. The draw is seeded rather than regular,
/// since files often take the classes in turn.
std::pair<Batch, Batch> split(const Batch& data) {
  const std::size_t count = data.input.count;
  const std::vector<bool> fits = Random(0).choose(std::min(count / 2, calibration_samples), count);
  std::pair<Batch, Batch> parts{data.slice(0, 0), data.slice(0, 0)};
  for (std::size_t k = 0; k < count; ++k) (fits[k] ? parts.first : parts.second).append(data, k);
  return parts;
}

/// `run` takes samples to their outputs.
template <class Run>
Outputs outputs_of(const Samples<float>& input, Run run) {
  Outputs all;
  for (std::size_t first = 0; first < input.count; first += judged_at_once) {
    all.append(run(input.slice(first, std::min(judged_at_once, input.count - first))));
  }
  return all;
}

/// Returns what each sample takes from a perfect accuracy or R².
std::vector<double> shares_lost(const Batch& data, const Outputs& outputs) {
  Score score;
  score.add(data, outputs);
  std::vector<double> lost(data.input.count);
  for (std::size_t k = 0; k < lost.size(); ++k) {
    if (data.labels.empty()) {
      lost[k] = score.fit().share_lost(data.truth, outputs.values, k);
    } else if (outputs.classes[k] != data.labels[k]) {
      lost[k] = 1 / static_cast<double>(lost.size());
    }
  }
  return lost;
}

/// Returns the layers, the one with the most weights first. One-to-one weights keep their bits.
std::vector<std::string> layers_by_size(const Program& program) {
  std::map<std::string, std::size_t> sizes;
  for (const Projection& projection : program.projections) {
    if (!is_one_to_one(projection.weights))
      sizes[projection.name] += stored_values(projection.weights).size();
  }
  std::vector<std::string> names;
  names.reserve(sizes.size());
  for (const auto& [name, size] : sizes) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return sizes[name]; });
  return names;
}

}  // namespace

BitSearch search_bits(const Network& network, const Target& target, CompileOptions options,
                      const Batch& data, double max_drop) {
  if (data.input.count < fewest_samples) {
    throw Error(
        fmt::format("--max-drop has only {} to fit and judge on",
                    counted(data.input.count, data.labels.empty() ? "sample" : "labelled sample")),
        fmt::format("give at least {}, and thousands for a precise result", fewest_samples));
  }
  auto parts = split(data);
  const Batch& judged = parts.second;
  options.calibration = std::move(parts.first.input);
  // Fewer bits may be what makes the network fit, so the limit holds only for the result.
  const MappingOptions mapping =
      std::exchange(options.mapping, {.neurons_per_core = options.mapping.neurons_per_core});
  const auto report = std::exchange(options.on_stage, [](std::string_view) {});
  const FloatRunner runner(network, {}, options.threads);
  const Outputs float_outputs =
      outputs_of(judged.input, [&](auto some) { return runner.run(some); });
  GroupingCheck grouping(runner.readout());
  grouping.add(judged, float_outputs);
  grouping.finish();
  const std::vector<double> in_float = shares_lost(judged, float_outputs);

  const auto attempt = [&](const std::map<std::string, int>& layer_bits) {
    options.layer_bits = layer_bits;
    BitSearch result{compile(network, target, options), layer_bits, judged.input.count};
    const Program& program = result.compilation.program;
    FixedRunner fixed(program, {}, engine_executor(program, options.threads), "");
    const std::vector<double> in_fixed =
        shares_lost(judged, outputs_of(judged.input, [&](auto some) {
                      return fixed.run(clipped_levels(program.input, std::move(some)));
                    }));
    double squares = 0;
    for (std::size_t k = 0; k < in_float.size(); ++k) {
      result.drop += in_fixed[k] - in_float[k];
      squares += std::pow(in_fixed[k] - in_float[k], 2);
    }
    result.standard_error = std::sqrt(squares);
    return result;
  };

  const WeightFormat& format = target.formats.weights;
  const int most = options.weight_bits.value_or(format.max_bits);
  options.weight_bits = std::min(most, format.default_bits);
  BitSearch best = attempt({});
  if (best.drop > max_drop && most > *options.weight_bits) {
    options.weight_bits = most;
    best = attempt({});
  }
  const std::vector<std::string> layers = layers_by_size(best.compilation.program);
  for (const std::string& layer : layers) best.layer_bits[layer] = *options.weight_bits;
  if (best.drop > max_drop) {
    throw CheckError(
        fmt::format("with {} weight bits, {} falls by {:.2f} points on the {} held-out "
                    "samples; --max-drop allows {:g}",
                    *options.weight_bits, data.labels.empty() ? "R²" : "accuracy", 100 * best.drop,
                    best.judged_samples, 100 * max_drop),
        "allow more, or compile without --max-drop and find the cause with 'lifc verify "
        "--explain'");
  }
  for (const std::string& layer : layers) {
    for (int fewest = format.min_bits; fewest < best.layer_bits[layer];) {
      std::map<std::string, int> trial = best.layer_bits;
      const int bits = trial[layer] = (fewest + best.layer_bits[layer]) / 2;
      report(fmt::format("trying {} at {} bits", quote(layer), bits));
      BitSearch result = attempt(trial);
      if (result.drop + result.standard_error <= max_drop) {
        best = std::move(result);
      } else {
        fewest = bits + 1;
      }
    }
  }
  best.compilation.mapping = map_to_cores(best.compilation.program, target, mapping);
  return best;
}

}  // namespace lifc
