#include "compiler/proof/certify.h"

#include <fmt/format.h>

#include <cmath>

#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "compiler/api/verdict.h"
#include "compiler/evaluate/responsiveness.h"
#include "compiler/evaluate/runner.h"
#include "compiler/evaluate/score.h"
#include "runtime/base/error.h"
#include "runtime/base/parallel.h"
#include "runtime/base/text.h"
#include "runtime/data/npy_writer.h"

namespace lifc::api {
namespace {

/// Samples per thread between two reports of progress.
constexpr std::size_t batch_per_thread = 16;

double radius_of(const Request& request) {
  const std::string text = request.required(opt::radius);
  const std::size_t slash = text.find('/');
  double radius = parse_number(opt::radius, text.substr(0, slash));
  if (slash != std::string::npos) radius /= parse_number(opt::radius, text.substr(slash + 1));
  if (std::isfinite(radius) && radius >= 0) return radius;
  throw Error(fmt::format("{} cannot be {}", opt::radius(), quote(text)),
              "give a number from 0 up in the model's input units, such as 0.01 or 1/255");
}

void require_static(const Batch& batch, const Dataset& data) {
  const Samples<float>& input = batch.input;
  for (std::size_t sample = 0; sample < input.count && !input.constant; ++sample) {
    for (std::size_t step = 1; step < input.steps; ++step) {
      if (std::ranges::equal(input.at(sample, step), input.at(sample, 0))) continue;
      throw Error(
          fmt::format("certify covers static input, but sample {} of {} changes over time",
                      batch.first + sample, data.name()),
          fmt::format("give one value per input and sample, with {} direct", opt::encode()));
    }
  }
}

Result certify(const Request& request) {
  const double radius = radius_of(request);
  const Compiled& compiled = request.compiled();
  require_fixed_steps(request, compiled.program());
  Program program = compiled.program();
  choose_output(request, program.outputs);
  const Certifier certifier(program);
  if (request[opt::encode].value_or("direct") != "direct") {
    throw Error(
        fmt::format("certify covers static input, but {} makes spike trains of it", opt::encode()),
        fmt::format("use {} direct, with a model that was trained on it", opt::encode()));
  }
  const std::size_t threads = std::min(thread_count(request), certifier.most_at_once());
  Dataset data = open_data(request, compiled.file(), "certifying");
  const auto output = request[opt::output];
  std::optional<NpyWriter<std::int32_t>> writer;
  if (output) writer.emplace(*output, std::vector{data.count()});

  const Executor engine = engine_executor(program, threads);
  FixedRunner runner(program, {}, engine, data.name());
  if (runner.readout().width() == 1) {
    throw Error("the program has one output, so its class is always 0",
                "certify a classifier; for a regression, 'lifc verify' gives the output's error");
  }
  Responsiveness responsiveness = responsiveness_of(program, data.steps(), {}, engine);
  GroupingCheck grouping(runner.readout());
  std::size_t certified = 0;
  std::size_t correct = 0;
  std::vector<float> kept;
  bool spans_levels = false;
  while (!data.at_end()) {
    const Batch batch = data.next(std::min(batch_per_thread * threads, data.batch_size(0)));
    require_static(batch, data);
    const Outputs outputs = runner.run(batch.input);
    responsiveness.add(batch.input, outputs);
    grouping.add(batch, outputs);
    std::vector<std::vector<Range>> boxes;
    for (std::size_t i = 0; i < batch.input.count; ++i) {
      boxes.push_back(input_box(program.inputs, batch.input.at(i, 0), radius));
      spans_levels |= !std::ranges::all_of(boxes.back(), &Range::is_point);
    }
    std::vector<std::int32_t> classes(boxes.size());
    parallel_ranges(boxes.size(), threads, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i)
        classes[i] = static_cast<std::int32_t>(certifier.certify(boxes[i]));
    });
    certified += classes.size() - std::ranges::count(classes, unknown_class);
    correct += count_equal({classes.begin(), classes.end()}, batch.labels);
    if (writer) writer->append(classes);
    if (!writer && request.in_memory) kept.insert(kept.end(), classes.begin(), classes.end());
  }
  const std::string fault = responsiveness.fault();
  if (!fault.empty() && !request.has(opt::allow_loss)) {
    throw CheckError(
        fmt::format("on {}, {}, so certificates would say nothing", data.name(), fault),
        likely_causes(compiled.file().dt) +
            fmt::format("; {} certifies anyway", opt::allow_loss()));
  }
  require_fitting_input(request, runner.quantizer(), compiled.file());
  grouping.finish();
  if (writer) writer->commit();

  const auto share = [&](std::size_t part) {
    return static_cast<double>(part) / static_cast<double>(data.count());
  };
  Result result{fmt::format("certified {} of {} ({:.1f}%) at radius {:.4g}; {} unknown\n",
                            certified, counted(data.count(), "sample"), 100 * share(certified),
                            radius, data.count() - certified),
                {{"samples", data.count()}, {"certified", certified}, {"radius", radius}},
                data.notes()};
  if (!kept.empty()) result.output_shape = {kept.size()};
  result.output = std::move(kept);
  result.warn(runner.warnings());
  if (!fault.empty()) result.warnings.push_back(fault + ", so the certificates say nothing");
  if (radius > 0 && !spans_levels) {
    result.warnings.push_back(fmt::format(
        "within this radius no value reaches another input level; they are {:.4g} apart",
        1 / std::ranges::max(program.inputs.front().levels_per_unit)));
  }
  if (data.has_labels()) {
    result.text += fmt::format("certified and correct: {:.1f}%\n", 100 * share(correct));
    result.json.set("certified_accuracy", share(correct));
  }
  if (output) result.text += fmt::format("wrote {}\n", quote(*output));
  return result;
}

}  // namespace

Command certify_command() {
  return {
      "certify",
      "DIR",
      {opt::input, opt::radius},
      "Prove that every input near a sample gets the same class.",
      {{"Certifying",
        {opt::radius, opt::output.described("write each sample's proven class, or -1, as int32")}},
       data_options(opt::input.described("static samples: npy, npz, IDX or CSV")),
       {"Reading the output", output_choices()}},
      certify};
}

}  // namespace lifc::api
