
#include <algorithm>
#include <set>

#include "compiler/report/figures.h"
#include "compiler/report/nodes.h"
#include "compiler/report/sections.h"
#include "compiler/report/widgets.h"
#include "compiler/report/wording.h"
#include "runtime/trace/decode.h"

namespace lifc::report {
namespace {

constexpr std::size_t most_rasters = 8;
constexpr std::size_t most_neurons = 128;
constexpr std::size_t most_steps = 100;

/// One node's values in one sample.
struct Runs {
  Samples<float> in_float;
  Samples<float> in_fixed;
};

/// Returns a stroke over each run of neurons that `wanted` picks in a step.
Html marks(const Runs& runs, Window neurons, Window steps, bool (*wanted)(float, float)) {
  Html path;
  for (std::size_t step = steps.begin; step < steps.end; ++step) {
    const auto in_float = runs.in_float.at(0, step).subspan(neurons.begin, neurons.size());
    const auto in_fixed = runs.in_fixed.at(0, step).subspan(neurons.begin, neurons.size());
    for (std::size_t i = 0; i < neurons.size(); ++i) {
      const std::size_t first = i;
      while (i < neurons.size() && wanted(in_float[i], in_fixed[i])) ++i;
      if (i > first) path.add("M{} {}v{}", step - steps.begin, first, i - first);
    }
  }
  return path;
}

Html spike_raster(const Html& label, const Runs& runs) {
  const std::vector<float>& a = runs.in_float.values;
  const std::vector<float>& b = runs.in_fixed.values;
  double in_both = 0;
  double only_float = 0;
  double only_fixed = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    in_both += std::min(a[k], b[k]);
    only_float += std::max(a[k] - b[k], 0.0F);
    only_fixed += std::max(b[k] - a[k], 0.0F);
  }
  const bool differs = a != b;
  if (!differs && in_both == 0)
    return html("<figure><h3>{} <small>has no spike in either run</small></h3></figure>\n", label);
  const auto focus = differs ? std::ranges::mismatch(a, b).in1 : std::ranges::max_element(a);
  const auto at = static_cast<std::size_t>(focus - a.begin());
  const std::size_t width = runs.in_float.width;
  const Window neurons = window_around(at % width, most_neurons, width);
  const Window steps = window_around(at / width, most_steps, runs.in_float.steps);
  // Rows are a whole number of pixels high, so that none is blurred.
  const std::size_t height =
      neurons.size() * std::min<std::size_t>(2 * most_neurons / neurons.size(), 32);
  const Html picture =
      html(R"(<svg class="raster" role="img" aria-label="Spikes by neuron and step" height="{}" )"
           R"(viewBox="-.5 0 {} {}" preserveAspectRatio="none"><path class="both" d="{}"/>)"
           R"(<path class="float" d="{}"/><path class="fixed" d="{}"/></svg>)",
           height, steps.size(), neurons.size(),
           marks(runs, neurons, steps, [](float x, float y) { return x == y && x != 0; }),
           marks(runs, neurons, steps, [](float x, float y) { return x > y; }),
           marks(runs, neurons, steps, [](float x, float y) { return x < y; }));
  return framed(html("{} <small>spikes by neuron</small>", label), neurons.begin,
                neurons.size() > 1 ? Html(neurons.end - 1) : Html(), steps, picture,
                html("The layer's spikes: {} in both, {} only in float, {} only in fixed point.{}",
                     rounded(in_both), rounded(only_float), rounded(only_fixed),
                     part_remark(neurons, steps, runs.in_float,
                                 differs ? "around the first difference" : "around a spike")));
}

/// Returns the model's nodes to draw, in its order: the output, the one that diverges first, and
/// others evenly spread.
std::vector<const Tap*> drawn_nodes(const Network& model, const SampleAccount& sample) {
  std::vector<const Tap*> all = in_signal_order(model.taps);
  if (all.size() <= most_rasters) return all;
  std::set<const Tap*> kept{&model.taps[model.outputs.front().tap]};
  if (sample.divergence) kept.insert(&find_tap(model.taps, sample.divergence->node));
  const std::size_t others = most_rasters - kept.size();
  for (std::size_t k = 0; k < others; ++k) kept.insert(all[k * all.size() / others]);
  std::erase_if(all, [&](const Tap* tap) { return !kept.contains(tap); });
  return all;
}

Html sample_words(const SampleAccount& sample, bool classifies, bool is_fallback) {
  Html words = html("<b>Sample {}</b>", keyed("sample", sample.sample));
  if (classifies)
    words.add(" is class {} in float and {} in fixed point", sample.float_class,
              sample.fixed_class);
  if (sample.label) words.add("; its label is {}", *sample.label);
  words += is_fallback && classifies ? ". No sample's prediction changes." : ".";
  if (const auto& at = sample.divergence) {
    words.add(
        " The spikes first differ at step {}, in neuron {} of layer {}, which sends {} in float "
        "and {} in fixed point.",
        at->step, at->neuron, name(at->node), rounded(at->float_spikes), rounded(at->fixed_spikes));
  } else {
    words += " No spike differs.";
  }
  return words;
}

}  // namespace

Html rasters_section(const Findings& findings) {
  if (!findings.measured) return needs_data("draw a sample's spikes in float and in fixed point");
  const Explanation& explanation = findings.measured->explanation;
  const SampleAccount& sample = explanation.sample ? *explanation.sample : explanation.first_sample;
  const Network& model = *findings.model;
  const Program& program = findings.file.program;
  const std::vector<const Tap*> drawn = drawn_nodes(model, sample);
  Recording float_recording(model.populations.size());
  Recording fixed_recording(program.populations.size());
  for (const Tap* tap : drawn) {
    watch_tap(*tap, Decoder::none, float_recording);
    watch_tap(find_tap(program.taps, tap->name), Decoder::none, fixed_recording);
  }
  const FloatTrace float_trace = FloatSimulator(model).run(sample.input, float_recording);
  const Trace fixed_trace = Engine(program).run(sample.levels, fixed_recording);
  const Nodes nodes = group_populations(program);
  Html figures;
  for (const Tap* tap : drawn) {
    const Tap& compiled = find_tap(program.taps, tap->name);
    const Runs runs{decode(*tap, Decoder::none, float_trace),
                    decode(compiled, Decoder::none, fixed_trace)};
    const Html label = node_label(nodes.of(compiled), tap->name);
    figures += tap->spiking ? spike_raster(label, runs)
                            : curves(html("{} <small>potentials; it does not spike</small>", label),
                                     runs.in_float, runs.in_fixed);
  }
  Html remarks = html(
      "Steps are the model's own, without the chip's latency. <code>{}</code> picks the sample; by "
      "default it is {}.",
      flag("sample"),
      findings.measured->verification.classifies ? "the first whose prediction changes"
                                                 : "the one with the largest error");
  if (drawn.size() < model.taps.size())
    remarks.add(" <b>Only {} of {} are drawn.</b>", drawn.size(),
                amount(model.taps.size(), "layer"));
  return html("<p>{}</p><p class=\"legend\">{}{}{}</p><div class=\"figures\">{}</div>{}",
              sample_words(sample, findings.measured->verification.classifies, !explanation.sample),
              swatch("both", "in both"), swatch("float", "only in float"),
              swatch("fixed", "only in fixed point"), figures, caption(remarks));
}

}  // namespace lifc::report
