#include "compiler/directory/arrays.h"

#include <fmt/format.h>

#include <climits>
#include <cmath>
#include <map>
#include <set>

#include "compiler/quantize/grid.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"
#include "runtime/data/npy_writer.h"
#include "runtime/data/npz_writer.h"
#include "runtime/program/scales.h"

namespace lifc {
namespace {

/// An archive ends with its comment.
constexpr const char* mark = "written by lifc export";

class Arrays {
 public:
  explicit Arrays(const Program& program) : program_(program) {
    for (const Population& population : program.populations)
      scales_.emplace_back(population.size, NAN);
    for (const Tap& tap : program.taps) {
      for (const TapPart& part : tap.parts) {
        for (std::size_t i = 0; i < part.gain.size(); ++i)
          scales_[part.population][i] = part.gain[i] != 0 ? part.gain[i] : NAN;
      }
    }
    if (program.steps) add_number("steps", *program.steps);
    for (std::size_t k = 0; k < program.inputs.size(); ++k) add_input(k);
    for (std::size_t p = 0; p < program.populations.size(); ++p) add_population(p);
    for (const Projection& projection : program.projections) add_projection(projection);
    for (const Output& output : program.outputs) {
      start(output.name);
      add("output_scale", output_scales(program.taps[output.tap], output.decoder));
    }
  }

  const std::map<std::string, std::string>& files() const { return files_; }

 private:
  /// Starts the keys of a part, with a name that no other has.
  void start(const std::string& name) {
    const std::string plain = printable(name).substr(0, 200);
    prefix_ = plain + ".";
    for (int k = 2; !prefixes_.insert(prefix_).second; ++k)
      prefix_ = fmt::format("{}#{}.", plain, k);
  }

  template <class T>
  void add(const std::string& key, const std::vector<T>& values,
           const std::vector<std::size_t>& shape = {}) {
    files_[prefix_ + key] =
        npy_bytes<T>(shape.empty() ? std::vector{values.size()} : shape, values);
  }

  template <class T>
  void add_number(const std::string& key, T value) {
    files_[prefix_ + key] =
        npy_bytes<std::int32_t>({}, std::vector{static_cast<std::int32_t>(value)});
  }

  template <class T>
  void add_whole(const std::string& key, const std::vector<T>& values) {
    add(key, std::vector<std::int32_t>(values.begin(), values.end()));
  }

  void add_input(std::size_t k) {
    const Input& input = program_.inputs[k];
    start(input.name);
    add_number("index", from_input(k));
    add_whole("shape", input.shape);
    add("levels_per_unit", input.levels_per_unit);
    add("range", std::vector{input.min, input.max});
  }

  void add_bounds(const std::string& key, const Bounds& bounds) {
    add(key + "_bounds",
        std::vector{bounds.min, bounds.max, static_cast<std::int32_t>(bounds.overflow),
                    bounds.register_bits});
  }

  void add_stage(const std::string& key, const Stage& stage) {
    add(key + "_keep", stage.keep);
    add(key + "_initial", stage.initial);
    add_number(key + "_decay_bits", stage.decay_bits);
    add_number(key + "_rounding", stage.rounding);
    add_bounds(key, stage.bounds);
  }

  void add_population(std::size_t p) {
    const Population& population = program_.populations[p];
    start(population.name);
    add_number("index", p);
    add("scale", scales_[p]);
    for (const auto& [step, values] : population.biases)
      add(fmt::format("bias_from_step_{}", step), values);
    add_bounds("drive", population.drive_bounds);
    add_number("drive_shift", population.drive_shift);
    if (population.current) add_stage("current", *population.current);
    add_stage("voltage", population.voltage);
    add("voltage_bias", population.voltage_bias);
    if (population.floor) add("floor", *population.floor);
    if (const auto& delta = population.delta)
      add("delta", std::vector{delta->threshold, delta->shift, delta->rectifies ? 1 : 0});
    if (const auto& firing = population.firing) {
      add("threshold", firing->threshold);
      add("reset_value", firing->reset_value);
      add_number("reset", firing->reset);
      add_number("fires_at_threshold", firing->comparison == Comparison::ge);
      add_number("max_spikes",
                 firing->message == Message::spike ? 1 : firing->max_spikes.value_or(INT_MAX));
    }
    if (!population.adaptation) return;
    add("adaptation_initial", population.adaptation->initial);
    for (const auto& [to, from, after_spike, factors] : population.adaptation->terms)
      add(fmt::format("term_{}_{}_{:d}", static_cast<int>(to), static_cast<int>(from), after_spike),
          factors);
  }

  void add_projection(const Projection& projection) {
    const Weights<std::int16_t>& weights = projection.weights;
    start(projection.name);
    std::vector<std::size_t> shape{target_count(weights), source_count(weights)};
    if (const auto* sparse = std::get_if<SparseWeights<std::int16_t>>(&weights)) {
      add_whole("row_starts", sparse->row_starts);
      add_whole("columns", sparse->columns);
      shape = {sparse->values.size()};
    } else if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&weights)) {
      const ConvGeometry& g = conv->geometry;
      shape = {g.out_channels, g.in_channels / g.groups, g.rows.kernel, g.columns.kernel};
      add_whole("input_shape", std::vector{g.in_channels, g.rows.input, g.columns.input});
      add_whole("output_shape", std::vector{g.out_channels, g.rows.output, g.columns.output});
      add_whole("stride", std::vector{g.rows.stride, g.columns.stride});
      add_whole("dilation", std::vector{g.rows.dilation, g.columns.dilation});
      add_whole("padding", std::vector{g.rows.padding, g.columns.padding});
    }
    // The reset of a neuron's copies joins them all.
    const bool is_reset =
        projection.source == projection.target && projection.name.ends_with("/reset");
    add(is_reset || is_wiring(weights) ? "wiring" : "weights", stored_values(weights), shape);
    add_number("source", projection.source);
    add_number("target", projection.target);
    add_number("delay_steps", lag_steps(program_, projection));
    add_number("shift", projection.shift);
    add_number("bits", projection.weight_bits);
    std::vector<double> scales = scales_[projection.target];
    for (double& scale : scales)
      scale =
          std::ldexp(scale, projection.shift + program_.populations[projection.target].drive_shift);
    add("scale", scales);
  }

  const Program& program_;
  /// Per population and neuron: what one integer of its potential is worth, if it is a node's.
  std::vector<std::vector<double>> scales_;
  std::string prefix_;
  std::set<std::string> prefixes_;
  std::map<std::string, std::string> files_;
};

}  // namespace

std::size_t export_arrays(const Program& program, const std::string& path) {
  if (std::filesystem::exists(path) && !read_file(path, INT_MAX).ends_with(mark))
    throw Error(quote(path) + " exists, and is no npz file that lifc wrote",
                "delete it, or name another file");
  const Arrays arrays(program);
  write_file(path, npz_bytes(arrays.files(), mark));
  return arrays.files().size();
}

}  // namespace lifc
