#include "backends/spinnaker2/sdk/tables.h"

#include <fmt/format.h>

#include "backends/c/layers/kernel_sources.h"
#include "backends/spinnaker2/sdk/network.h"
#include "backends/target/script_tables.h"

namespace lifc::spinnaker2::sdk {
namespace {

using Integers = std::vector<std::int32_t>;

std::vector<EmittedFile> sources() {
  std::vector<EmittedFile> files = scripts();
  for (EmittedFile& file : files) file.bytes = c::with_kernels_beside(std::move(file.bytes));
  // In a folder of its own, since the SDK has a file of the same name.
  for (const EmittedFile& file : c::kernel_sources()) {
    if (file.path == "neuron.h")
      files.push_back({"custom_neuron/kernels/" + file.path, file.bytes, false});
  }
  return files;
}

class Emitter {
 public:
  Emitter(const Program& program, double tick_seconds)
      : program_(program), tick_seconds_(tick_seconds), tables_(sources(), "sdk/", "") {}

  std::vector<EmittedFile> emit(const std::string& id) && {
    Json json{{"tick_seconds", tick_seconds_},
              {"bit_values", bit_values(program_)},
              {"plans", {{"stock", plans(Neurons::stock)}, {"integer", plans(Neurons::integer)}}}};
    Json::List projections;
    for (std::size_t k = 0; runnable_ && k < program_.projections.size(); ++k)
      projections.push_back(projection(k));
    json.set("projections", projections);
    return std::move(tables_).finish(std::move(json), program_, id);
  }

 private:
  Json population(const Population& neurons, const SdkPopulation& lowered) {
    Json parameters;
    Json::List drives;
    Json::List feedback;
    for (const auto& [name, values] : lowered.parameters)
      parameters.set(name, tables_.per_neuron(values));
    for (const Drive& drive : lowered.drives) {
      drives.push_back({{"first_step", drive.first_step},
                        {"steps", drive.steps},
                        {"values", tables_.per_neuron(drive.values)},
                        {"inputs", drive.inputs},
                        {"parameter", drive.parameter}});
    }
    for (const auto& [delay_steps, weights] : lowered.feedback)
      feedback.push_back({{"delay_steps", delay_steps}, {"weights", tables_.per_neuron(weights)}});
    return {{"name", neurons.name},
            {"size", neurons.size},
            {"fires", neurons.firing.has_value()},
            {"model", lowered.model},
            {"neurons_per_core", lowered.neurons_per_core},
            {"start_tick", lowered.start_tick},
            {"unit_exponent", lowered.unit_exponent},
            {"reset", lowered.subtracts ? "reset_by_subtraction" : "reset_to_v_reset"},
            {"records_early_reset", lowered.records_early_reset},
            {"projections", lowered.projections},
            {"input_bits", lowered.input_bits},
            {"parameters", parameters},
            {"drives", drives},
            {"feedback", feedback}};
  }

  Json plans(Neurons neurons) {
    Json both;
    for (const bool constant_input : {true, false}) {
      const SdkNetwork network = lower(program_, neurons, constant_input, tick_seconds_);
      runnable_ = runnable_ || network.obstacle.empty();
      Json::List populations;
      for (std::size_t p = 0; p < network.populations.size(); ++p)
        populations.push_back(population(program_.populations[p], network.populations[p]));
      both.set(constant_input ? "constant" : "varying", {{"obstacle", network.obstacle},
                                                         {"notes", network.notes},
                                                         {"extra_ticks", network.extra_ticks},
                                                         {"cores", network.cores},
                                                         {"populations", populations}});
    }
    return both;
  }

  Json projection(std::size_t k) {
    const Projection& projection = program_.projections[k];
    const std::string owner = fmt::format("projection{}_", k);
    Json json{{"source", source_json(projection.source)},
              {"sources", source_count(projection.weights)},
              {"delay_steps", projection.delay_steps},
              {"lag_steps", lag_steps(program_, projection)},
              {"shift", projection.shift},
              {"weights", tables_.table(owner + "weights", stored_values(projection.weights))}};
    if (const auto* sparse = std::get_if<SparseWeights<std::int16_t>>(&projection.weights)) {
      const auto& columns = sparse->columns;
      json.set("row_starts", tables_.table(owner + "rows", Integers(sparse->row_starts.begin(),
                                                                    sparse->row_starts.end())));
      json.set("columns",
               sparse->sources <= INT16_MAX
                   ? tables_.table(owner + "columns",
                                   std::vector<std::int16_t>(columns.begin(), columns.end()))
                   : tables_.table(owner + "columns", Integers(columns.begin(), columns.end())));
    } else if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
      const auto axis = [](const ConvAxis& a) {
        return Json{{"input", a.input},   {"output", a.output},     {"kernel", a.kernel},
                    {"stride", a.stride}, {"dilation", a.dilation}, {"padding", a.padding}};
      };
      const ConvGeometry& g = conv->geometry;
      json.set("convolution", {{"in_channels", g.in_channels},
                               {"out_channels", g.out_channels},
                               {"groups", g.groups},
                               {"rows", axis(g.rows)},
                               {"columns", axis(g.columns)}});
    }
    return json;
  }

  const Program& program_;
  double tick_seconds_;
  ScriptTables tables_;
  /// Whether any plan needs the weights.
  bool runnable_ = false;
};

}  // namespace

std::vector<EmittedFile> emit(const Program& program, double tick_seconds, const std::string& id) {
  return Emitter(program, tick_seconds).emit(id);
}

}  // namespace lifc::spinnaker2::sdk
