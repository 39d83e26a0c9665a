#include "compiler/pipeline/bit_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "compiler/pipeline/runner.h"
#include "compiler/quantize/grid.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

constexpr std::size_t fewest_samples = 100;
constexpr std::size_t judged_at_once = 64;

/// Returns the samples for fitting and those for judging. The draw is seeded rather than regular,
/// since files often take the classes in turn.
std::pair<Batch, Batch> split(const Batch& data) {
  const Samples<float>& all = data.input;
  std::pair<Batch, Batch> parts{Batch{0, all.slice(0, 0)}, Batch{0, all.slice(0, 0)}};
  const std::size_t fitted = std::min(all.count / 2, calibration_samples);
  Random random(0);
  for (std::size_t k = 0; k < all.count; ++k) {
    const bool fits = random.bits() % (all.count - k) < fitted - parts.first.input.count;
    Batch& part = fits ? parts.first : parts.second;
    const float* values = all.at(k, 0).data();
    part.input.values.insert(part.input.values.end(), values, values + all.sample_size());
    ++part.input.count;
    part.labels.push_back(data.labels[k]);
  }
  return parts;
}

template <class Runner>
std::vector<bool> correct_answers(Runner&& runner, const Batch& data) {
  std::vector<bool> correct;
  while (correct.size() < data.input.count) {
    const std::size_t count = std::min(judged_at_once, data.input.count - correct.size());
    for (const std::int64_t answer : runner.run(data.input.slice(correct.size(), count)).classes) {
      correct.push_back(answer == data.labels[correct.size()]);
    }
  }
  return correct;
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
  if (data.labels.size() < fewest_samples) {
    throw Error(
        fmt::format("--max-drop has only {} to fit and judge on",
                    counted(data.labels.size(), "labelled sample")),
        fmt::format("give at least {}, and thousands for a precise result", fewest_samples));
  }
  auto parts = split(data);
  const Batch& judged = parts.second;
  options.calibration = std::move(parts.first.input);
  // Fewer bits may be what makes the network fit, so the limit holds only for the result.
  const MappingOptions mapping =
      std::exchange(options.mapping, {.neurons_per_core = options.mapping.neurons_per_core});
  const auto report = std::exchange(options.on_stage, [](std::string_view) {});
  const std::vector<bool> in_float =
      correct_answers(FloatRunner(network, {}, options.threads), judged);

  const auto attempt = [&](const std::map<std::string, int>& layer_bits) {
    options.layer_bits = layer_bits;
    BitSearch result{compile(network, target, options), layer_bits, options.calibration->count,
                     judged.input.count};
    const Program& program = result.compilation.program;
    const std::vector<bool> in_fixed = correct_answers(
        FixedRunner(program, {}, engine_executor(program, options.threads), "the calibration data"),
        judged);
    double lost = 0;
    double gained = 0;
    for (std::size_t k = 0; k < in_float.size(); ++k) {
      if (in_float[k] != in_fixed[k]) ++(in_float[k] ? lost : gained);
    }
    result.drop = (lost - gained) / static_cast<double>(in_float.size());
    result.standard_error = std::sqrt(lost + gained) / static_cast<double>(in_float.size());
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
    throw LossTooLarge(
        fmt::format("with {} weight bits, accuracy falls by {:.2f} points on the {} held-out "
                    "samples; --max-drop allows {:g}",
                    *options.weight_bits, 100 * best.drop, best.judged_samples, 100 * max_drop),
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
