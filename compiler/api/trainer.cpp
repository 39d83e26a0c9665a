#include "compiler/api/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "compiler/api/compiling.h"
#include "compiler/api/inputs.h"
#include "compiler/api/twin.h"
#include "compiler/evaluate/score.h"
#include "compiler/targets/targets.h"
#include "models/netx/layers.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

/// More would tell epochs apart little better.
constexpr std::size_t most_held = 4096;

/// Appends to a file of raw values.
template <class T>
void write(StagedFile& file, const std::vector<T>& values) {
  file.write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// Returns the arrays of one name by their index, each of the size that `size_of` gives for it.
template <class SizeOf>
std::map<std::size_t, std::vector<double>> arrays_called(const Request& request,
                                                         const std::string& name, std::size_t count,
                                                         SizeOf size_of) {
  std::map<std::size_t, std::vector<double>> arrays;
  for (const Setting& given : request.settings) {
    if (given.name != name) continue;
    const std::size_t index = whole_numbers({name}, {given.input.value_or("")}).front();
    const auto* array = std::get_if<MemoryArray>(&given.value);
    if (array != nullptr) arrays[index] = read_array({}, *array).values;
    if (index >= count || arrays[index].empty() || arrays[index].size() != size_of(index))
      throw Error(fmt::format("the trained {} {} do not fit the network", name, index),
                  "give what the trainer described");
  }
  return arrays;
}

}  // namespace

Trainer::Trainer(const Request& request)
    : request_(request),
      target_(find_target(request.required(opt::target))),
      options_(compile_options(request, target_)) {
  if (netx::read_chain(request.operand("a model")))
    throw Error("a NetX file holds final integers, and no float model to train",
                "compile it as it is");
  model_ = read_model_to_compile(request, target_, options_);
  find_output(model_.network.outputs);
  options_.for_training = true;
  options_.calibration = read_calibration(request, model_, warnings_).input;
  model_.settings.steps = options_.steps = options_.calibration->steps;
  start_ = quantize_model(model_.network, target_, options_);
  options_.calibration.reset();
  warnings_.warn(model_.warnings);
}

Result Trainer::start() const {
  return {"", describe_twin(*start_.lowered, find_output(model_.network.outputs)),
          warnings_.warnings};
}

Result Trainer::read(const Request& request) {
  Dataset data = open_windows(request, opt::input, model_);
  const double share = request[opt::validation].value_or(0);
  const std::size_t windows = data.steps() / data.batch_steps();
  const std::size_t total = data.count() * windows;
  const auto wanted = static_cast<std::size_t>(std::ceil(share * static_cast<double>(total)));
  const std::vector<bool> is_held =
      Random(request[opt::seed].value_or(0)).choose(std::min({wanted, total, most_held}), total);
  const std::filesystem::path folder = request.required(opt::output);
  StagedFile inputs(folder / "x");
  StagedFile targets(folder / "y");
  StagedFile labels(folder / "labels");
  StagedFile lengths(folder / "lengths");
  const FloatRunner teacher(model_.network, {}, options_.threads);
  std::size_t kept = 0;
  bool is_constant = false;
  for (std::size_t place = 0; !data.at_end();) {
    Batch batch = data.next(data.batch_size(teacher.readout().values_per_step()));
    if (batch.input.steps < data.batch_steps()) continue;  // A stream's last window.
    is_constant = batch.input.constant;
    if (!data.has_truth()) batch.truth = teacher.run(batch.input).values;
    Batch held = batch.slice(0, 0);
    Batch rest = held;
    for (std::size_t k = 0; k < batch.input.count; ++k)
      (is_held[place++] ? held : rest).append(batch, k);
    write(inputs, rest.input.values);
    write(targets, rest.truth.values);
    write(labels, rest.labels);
    write(lengths, rest.input.lengths);
    kept += rest.input.count;
    held_samples_ += held.input.count;
    if (held.input.count > 0) held_.push_back(std::move(held));
  }
  for (StagedFile* file : {&inputs, &targets, &labels, &lengths}) file->commit();
  return {"",
          {{"samples", kept},
           {"held", held_samples_},
           {"steps", data.batch_steps()},
           {"is_constant", is_constant},
           {"has_truth", data.has_truth()}},
          data.notes()};
}

Score Trainer::score(const Program& program) const {
  FixedRunner runner(program, {}, engine_executor(program, options_.threads),
                     "the validation samples");
  Score found;
  for (const Batch& batch : held_)
    found.add(batch, runner.run(clipped_levels(program, batch.input)));
  return found;
}

Result Trainer::offer(const Request& request) {
  const Lowered& lowered = *start_.lowered;
  const Network& network = lowered.network;
  const std::size_t populations = network.populations.size();
  const auto neurons = [&](std::size_t p) { return network.populations[p].size; };
  const auto weights = [&](std::size_t k) {
    return is_trainable(lowered, k) ? stored_values(network.projections[k].weights).size() : 0;
  };
  const Trained trained{arrays_called(request, "steps", network.projections.size(), weights),
                        arrays_called(request, "gains", populations, neurons),
                        arrays_called(request, "biases", populations, neurons),
                        request.has(opt::sparsity)};
  Program program =
      trained.steps.empty() ? start_.program : trained_program(lowered, trained, target_);
  const Score scored = score(program);
  const double found = scored.value().value_or(-scored.fit().rmse());
  const char* metric = scored.accuracy() ? "accuracy" : scored.r2() ? "r2" : "negative_rmse";
  const bool is_best = !best_ || found > best_score_;
  if (is_best) {
    best_ = std::move(program);
    best_score_ = found;
  }
  return {"", {{"score", found}, {"metric", metric}, {"is_best", is_best}}};
}

Result Trainer::finish() {
  Compilation compilation = start_;
  if (best_ && *best_ != start_.program) {
    compilation.program = *best_;
    compilation.check =
        SelfChecker(model_.network, start_.lowered->judged, options_.threads).check(*best_);
    // It is meant to differ from the float model, and the held-out samples have judged it.
    compilation.reduced_precision = true;
    for (Tuning& tuning : compilation.tunings) tuning.shares.reset();
  }
  Result result;
  hand_over(request_, std::move(compilation), target_, options_, &model_, result);
  return result;
}

Command finetune_options() {
  const Option device = opt::device.described("where PyTorch trains, such as cuda (default: cpu)");
  const Option calibrate = opt::calibrate.described(
      "typical input, from which training starts (default: the training samples)");
  return {"finetune",
          "MODEL",
          {opt::target, opt::weight_bits, opt::input, opt::output_directory},
          "Train a model through a chip's rounding, with PyTorch, and emit it.",
          {{"Training",
            {opt::epochs, opt::batch_size, opt::learning_rate, opt::sparsity, opt::validation,
             device, calibrate}},
           compiling_options(),
           model_options(),
           data_options(opt::input)}};
}

}  // namespace lifc::api
