#include "compiler/pipeline/bit_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "compiler/evaluate/runner.h"
#include "compiler/evaluate/score.h"
#include "compiler/quantize/grid.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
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

/// Returns the layers, the one with the most weights first. Wiring keeps its bits.
std::vector<std::string> layers_by_size(const Program& program) {
  std::map<std::string, std::size_t> sizes;
  for (const Projection& projection : program.projections) {
    if (!is_wiring(projection.weights))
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
        fmt::format("{} has only {} to fit and judge on", option("max-drop"),
                    counted(data.input.count, data.labels.empty() ? "sample" : "labelled sample")),
        fmt::format("give at least {}, and thousands for a precise result", fewest_samples));
  }
  auto parts = split(data);
  const Batch& judged = parts.second;
  options.calibration = std::move(parts.first.input);
  options.mapping.max_chips.reset();  // Fewer bits may be what makes the network fit.
  const auto report = std::exchange(options.on_stage, [](std::string_view) {});
  const FloatRunner runner(network, {}, options.threads);
  const Outputs float_outputs =
      outputs_of(judged.input, [&](auto some) { return runner.run(some); });
  GroupingCheck grouping(runner.readout());
  grouping.add(judged, float_outputs);
  grouping.finish();
  const std::vector<double> in_float = shares_lost(judged, float_outputs);

  const std::map<std::string, int> given = options.layer_bits;
  const auto attempt = [&](const std::map<std::string, int>& layer_bits) {
    options.layer_bits = layer_bits;
    BitSearch result{quantize_model(network, target, options), layer_bits, judged.input.count};
    const Program& program = result.compilation.program;
    FixedRunner fixed(program, {}, engine_executor(program, options.threads), "");
    const std::vector<double> in_fixed =
        shares_lost(judged, outputs_of(judged.input, [&](auto some) {
                      return fixed.run(clipped_levels(program, std::move(some)));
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
  BitSearch best = attempt(given);
  if (best.drop > max_drop && most > *options.weight_bits) {
    options.weight_bits = most;
    best = attempt(given);
  }
  std::vector<std::string> layers = layers_by_size(best.compilation.program);
  std::erase_if(layers, [&](const std::string& layer) { return given.contains(layer); });
  for (const std::string& layer : layers) best.layer_bits[layer] = *options.weight_bits;
  if (best.drop > max_drop) {
    throw CheckError(
        fmt::format("with {} weight bits, {} falls by {:.2f} points on the {} held-out samples; {} "
                    "allows {:g}",
                    *options.weight_bits, data.labels.empty() ? "R²" : "accuracy", 100 * best.drop,
                    best.judged_samples, option("max-drop"), 100 * max_drop),
        fmt::format(
            "allow more, or compile without {} and find the cause with 'lifc verify' with {}",
            option("max-drop"), option("explain")));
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
  return best;
}

}  // namespace lifc
