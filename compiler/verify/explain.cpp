#include "compiler/verify/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/quantize/grid.h"
#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

/// Every state of every population is recorded, so only this many neuron-steps run at once.
constexpr std::size_t neuron_steps_at_once = std::size_t{1} << 20;
/// One sample runs whole, in about 40 bytes for each of these.
constexpr std::size_t most_neuron_steps = std::size_t{1} << 24;

const Program& explainable(const Program& program, std::size_t steps) {
  if (neuron_count(program) * steps <= most_neuron_steps) return program;
  throw Error(fmt::format("explaining holds a whole sample, and this program's has {} "
                          "neuron-steps; the limit is {}",
                          neuron_count(program) * steps, most_neuron_steps),
              fmt::format("use 'lifc verify' without {}, or explain a compile with fewer {}",
                          option("explain"), option("steps")));
}

void add_rasters(LayerAccount& layer, const Samples<float>& in_float,
                 const Samples<float>& in_fixed) {
  for (std::size_t first = 0; first < in_float.values.size(); first += in_float.width) {
    for (std::size_t i = 0; i < in_float.width; ++i) {
      const double a = in_float.values[first + i];
      const double b = in_fixed.values[first + i];
      layer.float_active[i] += a != 0 ? 1 : 0;
      layer.fixed_active[i] += b != 0 ? 1 : 0;
      layer.float_total += a;
      layer.fixed_total += b;
      layer.difference += std::abs(a - b);
      layer.larger += std::max(std::abs(a), std::abs(b));
    }
  }
}

void add_to_class(std::vector<ClassAccount>& classes, std::int64_t expected, std::int64_t in_float,
                  std::int64_t in_fixed) {
  ClassAccount& account = classes.at(static_cast<std::size_t>(expected));
  ++account.samples;
  account.in_float += in_float == expected ? 1 : 0;
  account.in_fixed += in_fixed == expected ? 1 : 0;
  account.in_both += in_float == expected && in_fixed == expected ? 1 : 0;
}

bool has_tie(const Samples<float>& outputs, std::size_t sample) {
  std::vector<double> scores(outputs.width);
  for (std::size_t step = 0; step < outputs.steps; ++step) {
    std::ranges::transform(scores, outputs.at(sample, step), scores.begin(), std::plus());
  }
  return std::ranges::count(scores, std::ranges::max(scores)) > 1;
}

double squared_error(const Outputs& a, const Outputs& b, std::size_t sample) {
  const std::size_t size = a.values.sample_size();
  double sum = 0;
  for (std::size_t k = sample * size; k < (sample + 1) * size; ++k)
    sum += std::pow(1.0 * a.values.values[k] - b.values.values[k], 2);
  return sum;
}

}  // namespace

Explainer::Explainer(const Network& model, const ProgramFile& file, std::size_t steps,
                     const Reading& reading, bool classifies,
                     std::optional<std::size_t> chosen_sample, std::size_t threads)
    : model_(model),
      program_(explainable(file.program, steps)),
      float_readout_(model, reading),
      fixed_readout_(program_, reading),
      classifies_(classifies),
      chosen_sample_(chosen_sample),
      threads_(threads),
      simulator_(model),
      engine_(file.program),
      stages_(stage_networks(model, file, find_target(file.target))),
      explanation_{.steps = steps} {
  stage_runners_.reserve(stages_.size());
  for (const StageNetwork& stage : stages_) {
    stage_runners_.emplace_back(stage.network, reading, threads);
    explanation_.causes.push_back({stage.cause, Loss(float_readout_)});
  }
  explanation_.causes.push_back({"arithmetic", Loss(float_readout_)});
  explanation_.classes.resize(float_readout_.width());
  for (const Tap& tap : model.taps) {
    const std::vector<std::uint64_t> zeros(tap.size);
    explanation_.layers.push_back({tap.name, tap.spiking, zeros, zeros});
  }
  cut_between_layers(reading);
}

void Explainer::cut_between_layers(const Reading& reading) {
  constexpr std::size_t most_cuts = 16;
  std::vector<std::size_t> hidden;
  for (std::size_t t = 0; t < model_.taps.size(); ++t) {
    if (std::ranges::count(model_.outputs, t, &Output::tap) == 0) hidden.push_back(t);
  }
  std::ranges::stable_sort(hidden, {},
                           [&](std::size_t t) { return model_.taps[t].parts.front().population; });
  std::set<std::string> named;
  const auto name_layers = [&](std::size_t last_population) {
    std::vector<std::string> names;
    for (const Projection& projection : program_.projections) {
      if (projection.target <= last_population && !is_wiring(projection.weights) &&
          named.insert(projection.name).second)
        names.push_back(projection.name);
    }
    return fmt::format("{}", fmt::join(names, ", "));
  };
  const std::size_t count = std::min(hidden.size(), most_cuts);
  std::size_t last_population = 0;
  for (std::size_t cut = 1; cut <= count; ++cut) {
    const std::vector<std::size_t> given(hidden.data(),
                                         hidden.data() + cut * hidden.size() / count);
    for (const TapPart& part : find_tap(program_.taps, model_.taps[given.back()].name).parts)
      last_population = std::max(last_population, part.population);
    const std::string name = name_layers(last_population);
    if (name.empty()) continue;
    explanation_.by_weights.push_back({name, Loss(float_readout_)});
    cut_runners_.emplace_back(cuts_.emplace_back(model_, program_, given).network(), reading,
                              threads_);
  }
  const std::string rest = name_layers(program_.populations.size());
  explanation_.by_weights.push_back({rest.empty() ? "the output" : rest, Loss(float_readout_)});
}

void Explainer::add(const Batch& batch, const Samples<std::int32_t>& levels) {
  const std::size_t at_once = std::max<std::size_t>(
      neuron_steps_at_once / (neuron_count(program_) * explanation_.steps), 1);
  for (std::size_t first = 0; first < levels.count; first += at_once) {
    const std::size_t count = std::min(at_once, levels.count - first);
    add_few(batch.slice(first, count), levels.slice(first, count));
  }
}

void Explainer::add_few(const Batch& batch, const Samples<std::int32_t>& levels) {
  const FloatTrace float_trace =
      simulator_.run(batch.input, record_everything(model_.populations.size()), threads_);
  const Trace fixed_trace =
      engine_.run(levels, record_everything(program_.populations.size()), threads_);
  for (std::size_t t = 0; t < model_.taps.size(); ++t) {
    LayerAccount& layer = explanation_.layers[t];
    const Tap& tap = find_tap(program_.taps, layer.node);
    add_rasters(layer, decode(model_.taps[t], Decoder::none, float_trace, levels.lengths),
                decode(tap, Decoder::none, fixed_trace, levels.lengths));
    for (const TapPart& part : tap.parts) layer.overflows += fixed_trace[part.population].overflows;
  }
  const Outputs in_float = float_readout_.read(float_trace, levels.lengths);
  const Outputs in_fixed = fixed_readout_.read(fixed_trace, levels.lengths);
  add_causes(batch, levels, in_float, in_fixed);
  for (std::size_t k = 0; k < explanation_.by_weights.size(); ++k) {
    const Outputs outputs = k < cuts_.size()
                                ? cut_runners_[k].run(cuts_[k].input_for(batch.input, fixed_trace))
                                : in_fixed;
    explanation_.by_weights[k].loss.add(in_float, outputs);
    explanation_.by_weights[k].score.add(batch, outputs);
  }
  for (std::size_t k = 0; k < levels.count; ++k) {
    const bool float_tie = has_tie(in_float.values, k);
    const bool fixed_tie = has_tie(in_fixed.values, k);
    const bool changed = in_float.classes[k] != in_fixed.classes[k];
    explanation_.float_ties += float_tie ? 1 : 0;
    explanation_.fixed_ties += fixed_tie ? 1 : 0;
    explanation_.changed_by_tie += changed && (float_tie || fixed_tie) ? 1 : 0;
    const auto label = batch.labels.empty() ? std::nullopt : std::optional(batch.labels[k]);
    add_to_class(explanation_.classes, label.value_or(in_float.classes[k]), in_float.classes[k],
                 in_fixed.classes[k]);
    const std::size_t sample = batch.first + k;
    const auto account = [&] {
      std::optional<Divergence> divergence = first_divergence(float_trace, fixed_trace, k);
      if (divergence && divergence->step >= levels.length_of(k)) divergence.reset();
      return SampleAccount{sample,
                           in_float.classes[k],
                           in_fixed.classes[k],
                           divergence,
                           label,
                           batch.input.slice(k, 1),
                           levels.slice(k, 1),
                           in_float.values.slice(k, 1),
                           in_fixed.values.slice(k, 1),
                           batch.slice(k, 1).truth,
                           float_readout_.signal(float_trace, levels.lengths).slice(k, 1),
                           fixed_readout_.signal(fixed_trace, levels.lengths).slice(k, 1)};
    };
    if (sample == 0) explanation_.first_sample = account();
    const double error = squared_error(in_float, in_fixed, k);
    const bool stands_out = classifies_ ? changed && !explanation_.sample : error > largest_error_;
    if (chosen_sample_ ? *chosen_sample_ == sample : stands_out) explanation_.sample = account();
    largest_error_ = std::max(largest_error_, error);
  }
  explanation_.samples += levels.count;
}

void Explainer::add_causes(const Batch& batch, const Samples<std::int32_t>& levels,
                           const Outputs& in_float, const Outputs& in_fixed) {
  Samples<float> raw = batch.input;
  Samples<float> rounded = batch.input;
  std::vector<double> scales;
  for (const Input& input : program_.inputs) {
    for (std::size_t j = 0; j < input.size(); ++j) scales.push_back(input.scale_of(j));
  }
  for (std::size_t k = 0; k < levels.values.size(); ++k) {
    raw.values[k] = static_cast<float>(levels.values[k]);
    rounded.values[k] = static_cast<float>(levels.values[k] / scales[k % scales.size()]);
  }
  for (std::size_t s = 0; s < explanation_.causes.size(); ++s) {
    const Outputs outputs = s < stages_.size()
                                ? stage_runners_[s].run(stages_[s].takes_levels ? raw : rounded)
                                : in_fixed;
    explanation_.causes[s].loss.add(in_float, outputs);
    explanation_.causes[s].score.add(batch, outputs);
  }
}

std::optional<Divergence> Explainer::first_divergence(const FloatTrace& float_trace,
                                                      const Trace& fixed_trace,
                                                      std::size_t sample) const {
  std::optional<Divergence> first;
  std::size_t first_population = 0;
  for (const Tap& model_tap : model_.taps) {
    if (!model_tap.spiking) continue;
    const Tap& tap = find_tap(program_.taps, model_tap.name);
    const Samples<float> a = decode(model_tap, Decoder::none, float_trace).slice(sample, 1);
    const Samples<float> b = decode(tap, Decoder::none, fixed_trace).slice(sample, 1);
    const auto at =
        static_cast<std::size_t>(std::ranges::mismatch(a.values, b.values).in1 - a.values.begin());
    const std::size_t step = at / a.width;
    const std::size_t neuron = at % a.width;
    // Within a step, spikes flow from earlier populations to later ones.
    const std::size_t population = model_tap.parts.front().population;
    if (step == a.steps ||
        (first && std::pair(first->step, first_population) < std::pair(step, population)))
      continue;
    first_population = population;
    first = {step,
             tap.name,
             neuron,
             a.values[at],
             b.values[at],
             decode(potentials_of(model_tap), Decoder::none, float_trace).at(sample, step)[neuron],
             decode(potentials_of(tap), Decoder::none, fixed_trace).at(sample, step)[neuron]};
  }
  return first;
}

}  // namespace lifc
