// Replays the states and spikes that Lava 0.10.0 produced, and one recording of a Loihi 2 chip.

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <map>
#include <nlohmann/json.hpp>

#include "runtime/base/files.h"
#include "runtime/engine/engine.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "tests/support/paths.h"

namespace lifc {
namespace {

using nlohmann::json;
using Integers = std::vector<std::int32_t>;
using Matrix = DenseWeights<std::int16_t>;

Integers flat(const json& value) {
  if (!value.is_array()) return {value.get<std::int32_t>()};
  Integers values;
  for (const json& item : value) {
    const Integers inner = flat(item);
    values.insert(values.end(), inner.begin(), inner.end());
  }
  return values;
}

Integers per_neuron(const json& value, std::size_t size) {
  return value.is_array() ? flat(value) : Integers(size, value);
}

std::size_t size_of(const json& owner) {
  std::size_t size = 1;
  for (const std::size_t extent : owner["shape"]) size *= extent;
  return size;
}

/// Lava orders a convolution's neurons by x, y, channel; a program by channel first.
Integers channels_first(const json& series, const json& owner) {
  Integers values = flat(series);
  if (owner["shape"].size() != 3) return values;
  const std::size_t size = size_of(owner);
  const std::size_t channels = owner["shape"][2];
  Integers result(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    result[k - k % size + k % channels * (size / channels) + k % size / channels] = values[k];
  }
  return result;
}

Population lif(const json& spec) {
  const std::size_t size = size_of(spec);
  constexpr int limit = 1 << 23;
  Population population{.name = spec["name"],
                        .size = size,
                        .drive_bounds = {-32768, 32767, Overflow::keep, 32},
                        .drive_shift = 6,
                        .current = Stage{Integers(size, 4095 - spec["du"].get<int>()),
                                         12,
                                         Rounding::toward_zero,
                                         {1 - limit, limit, Overflow::wrap, 32},
                                         per_neuron(spec["u0"], size)},
                        .voltage = {Integers(size, 4096 - spec["dv"].get<int>()),
                                    12,
                                    Rounding::toward_zero,
                                    {1 - limit, limit - 1, Overflow::saturate, 32},
                                    per_neuron(spec["v0"], size)},
                        .voltage_bias = per_neuron(spec["bias_mant"], size),
                        .firing = Firing{.threshold = Integers(size, 64 * spec["vth"].get<int>()),
                                         .reset_value = Integers(size)}};
  const Integers exponents = per_neuron(spec["bias_exp"], size);
  for (std::size_t i = 0; i < size; ++i) population.voltage_bias[i] *= 1 << exponents[i];
  if (spec["type"] == "LIFReset") {
    const std::size_t period = spec["reset_interval"];
    population.clearing = {period, (spec["reset_offset"].get<std::size_t>() + period - 1) % period};
  }
  return population;
}

/// Lava clips each weight, and drops the bits that the sign mode leaves no room for.
std::int16_t effective_weight(int weight, const json& spec) {
  const int sign = spec["sign_mode"] == "inhibitory" ? -1 : 1;
  const bool mixed = spec["sign_mode"] == "mixed";
  const int dropped = 8 - spec["num_weight_bits"].get<int>() + (mixed ? 1 : 0);
  return static_cast<std::int16_t>(
      sign * (std::clamp(sign * weight, mixed ? -256 : 0, 255) >> dropped << dropped));
}

ConvWeights<std::int16_t> convolution(const json& spec, const json& target) {
  const json& kernels = spec["weights"];
  const auto axis = [&](std::size_t k, std::size_t kernel) {
    return ConvAxis{spec["input_shape"][k], target["shape"][k],  kernel,
                    spec["stride"][k],      spec["dilation"][k], spec["padding"][k]};
  };
  ConvWeights<std::int16_t> conv{{spec["input_shape"][2], kernels.size(), spec["groups"],
                                  axis(0, kernels[0].size()), axis(1, kernels[0][0].size())}};
  for (const json& kernel : kernels) {
    for (std::size_t in = 0; in < kernel[0][0].size(); ++in) {
      for (auto row = kernel.rbegin(); row != kernel.rend(); ++row) {
        for (auto tap = row->rbegin(); tap != row->rend(); ++tap) conv.values.push_back((*tap)[in]);
      }
    }
  }
  return conv;
}

/// A vector as a program. Its inputs lie side by side in the program's one input, followed by their
/// binary forms if a connection needs those.
class Replay {
 public:
  explicit Replay(json vector) : vector_(std::move(vector)) {
    program_.steps = vector_["steps"];
    for (const auto& [name, spec] : vector_["inputs"].items()) {
      const Integers values = channels_first(spec["values"], spec);
      Integers binary = values;
      for (int& value : binary) value = value != 0 ? 1 : 0;
      add_input(name, values);
      if (spec["shape"].size() == 1) add_input(name + " binary", binary);
    }
    program_.inputs = {{.shape = {rows_[0].size()}, .min = -(1 << 20), .max = 1 << 20}};
    for (const json& spec : vector_["populations"]) {
      indices_[spec["name"]] = program_.populations.size();
      program_.populations.push_back(lif(spec));
    }
    for (const json& spec : vector_["connections"]) connect(spec);
    program_.taps = {whole_tap("out", 0, program_.populations[0].size, true)};
    program_.outputs = {Output{}};
    validate(program_);
  }

  Trace check() const {
    Samples<std::int32_t> input{1, program_.most_steps(), rows_[0].size()};
    for (const Integers& row : rows_)
      input.values.insert(input.values.end(), row.begin(), row.end());
    const Recording recording = record_everything(program_.populations.size());
    Trace trace = run_reference(program_, input, recording);
    for (const json& spec : vector_["populations"]) {
      const json& expected = vector_["expected"][spec["name"].get<std::string>()];
      const auto& actual = trace[indices_.at(spec["name"])];
      EXPECT_EQ(actual.currents.values, channels_first(expected["u"], spec)) << spec["name"];
      EXPECT_EQ(actual.voltages.values, channels_first(expected["v"], spec)) << spec["name"];
      EXPECT_EQ(actual.messages.values, channels_first(expected["spikes"], spec)) << spec["name"];
    }
    EXPECT_TRUE(Engine(program_).run(input, recording) == trace);
    return trace;
  }

 private:
  void add_input(const std::string& name, const Integers& values) {
    rows_.resize(program_.most_steps());
    columns_[name] = rows_[0].size();
    for (std::size_t k = 0; k < values.size(); ++k)
      rows_[k / (values.size() / rows_.size())].push_back(values[k]);
  }

  void connect(const json& spec) {
    const std::string from = spec["from"];
    Projection base{.source = indices_.contains(from) ? indices_[from] : from_input(),
                    .target = indices_.at(spec["to"]),
                    .delay_steps = 1};
    if (spec["type"] == "Conv") {
      base.weights = convolution(spec, vector_["populations"][base.target]);
      program_.projections.push_back(base);
      return;
    }
    const bool wire = spec["type"] == "Wire";
    const bool reads_input = is_input(base.source);
    const std::size_t targets = program_.populations[base.target].size;
    const std::size_t sources =
        reads_input ? rows_[0].size() : program_.populations[base.source].size;
    const std::size_t first =
        !reads_input ? 0
                     : columns_.at(wire || spec["num_message_bits"] != 0 ? from : from + " binary");
    std::map<std::size_t, Matrix> by_delay;
    const auto weight = [&](std::size_t delay, std::size_t i, std::size_t j) -> std::int16_t& {
      const Matrix zeros{targets, sources, std::vector<std::int16_t>(targets * sources)};
      return by_delay.try_emplace(delay, zeros).first->second.values[i * sources + first + j];
    };
    for (std::size_t i = 0; i < targets; ++i) {
      if (wire) weight(0, i, i) = 1;
      for (std::size_t j = 0; !wire && j < spec["weights"][i].size(); ++j) {
        const std::size_t delay =
            spec.contains("delays") ? spec["delays"][i][j].get<std::size_t>() : 0;
        weight(1 + delay, i, j) = effective_weight(spec["weights"][i][j], spec);
      }
    }
    base.shift = spec.value("weight_exp", 0);
    for (const auto& [delay, matrix] : by_delay) {
      base.delay_steps = delay;
      base.weights = matrix;
      if (spec["type"] == "Sparse") base.weights = to_sparse(base.weights);
      program_.projections.push_back(base);
    }
  }

  json vector_;
  Program program_;
  std::vector<Integers> rows_;
  std::map<std::string, std::size_t> columns_;
  std::map<std::string, std::size_t> indices_;
};

json load(const std::filesystem::path& path) { return json::parse(read_file(path, INT_MAX)); }

TEST(LavaVectors, ReferenceAndEngineReproduceEveryState) {
  std::size_t replayed = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(testing::source_dir() / "tests/data/lava-vectors")) {
    SCOPED_TRACE(entry.path().filename());
    const Trace trace = Replay(load(entry.path())).check();
    // One vector is about overflow; another's blanking pulse exceeds the 16-bit drive.
    const std::string number = entry.path().stem().string().substr(0, 2);
    EXPECT_EQ(total_overflows(trace) > 0, number == "04" || number == "12");
    ++replayed;
  }
  EXPECT_EQ(replayed, 12U);
}

TEST(LavaVectors, ReferenceGivesTheSpikesThatAChipRecorded) {
  LIFC_SKIP_WITHOUT_SHARED();
  const json vector = load(testing::shared_dir() / "data/lava-vectors/13_silicon_trace.json");
  const Trace trace = Replay(vector).check();
  const Integers spikes = flat(vector["silicon"]["spikes"]);
  EXPECT_EQ(trace[0].messages.values, spikes);
  EXPECT_EQ(std::ranges::count(spikes, 1), 4);
  // On the steps with a spike, the chip shows a marker in place of the voltage.
  Integers voltages = flat(vector["silicon"]["v"]);
  for (std::size_t step = 0; step < spikes.size(); ++step) voltages[step] *= 1 - spikes[step];
  EXPECT_EQ(trace[0].voltages.values, voltages);
}

}  // namespace
}  // namespace lifc
