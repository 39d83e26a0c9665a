#include "compiler/proof/certify.h"

#include <fmt/format.h>

#include <cmath>

#include "compiler/cli/command.h"
#include "compiler/cli/decoding.h"
#include "compiler/cli/evaluate.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/cli/verdict.h"
#include "compiler/pipeline/responsiveness.h"
#include "compiler/pipeline/runner.h"
#include "compiler/pipeline/score.h"
#include "runtime/base/error.h"
#include "runtime/base/parallel.h"
#include "runtime/base/text.h"
#include "runtime/data/npy_writer.h"

namespace lifc::cli {
namespace {

/// Samples per thread between two reports of progress.
constexpr std::size_t batch_per_thread = 16;

double radius_of(const Arguments& arguments) {
  const std::string& text = arguments.required("radius");
  const std::size_t slash = text.find('/');
  double radius = parse_number("radius", text.substr(0, slash));
  if (slash != std::string::npos) radius /= parse_number("radius", text.substr(slash + 1));
  if (std::isfinite(radius) && radius >= 0) return radius;
  throw Error(fmt::format("--radius cannot be {}", quote(text)),
              "give a number from 0 up in the model's input units, such as 0.01 or 1/255");
}

void require_static(const Batch& batch, const Dataset& data) {
  const Samples<float>& input = batch.input;
  for (std::size_t sample = 0; sample < input.count && !input.constant; ++sample) {
    for (std::size_t step = 1; step < input.steps; ++step) {
      if (std::ranges::equal(input.at(sample, step), input.at(sample, 0))) continue;
      throw Error(fmt::format("certify covers static input, but sample {} of {} changes over time",
                              batch.first + sample, data.name()),
                  "give one value per input and sample, with --encode direct");
    }
  }
}

Result certify(const Arguments& arguments) {
  const std::string& path = arguments.operand("a compiled directory");
  const double radius = radius_of(arguments);
  const CompiledDirectory compiled(as_compiled_directory(path).value_or(path));
  Program program = compiled.program();
  const Reading reading = reading_of(arguments, program);
  if (reading.decoder) program.output.decoder = *reading.decoder;
  if (reading.classes) program.output.classes = reading.classes;
  const Certifier certifier(program);
  if (arguments.text("encode").value_or("direct") != "direct") {
    throw Error("certify covers static input, but --encode makes spike trains of it",
                "use --encode direct, with a model that was trained on it");
  }
  const std::size_t threads = std::min(thread_count(arguments), certifier.most_at_once());
  Progress progress;
  Dataset data = open_data(arguments, compiled);
  data.on_progress = [&](std::size_t done) { progress.show("certifying", done, data.count()); };
  const auto output = arguments.text("output");
  std::optional<NpyWriter<std::int32_t>> writer;
  if (output) writer.emplace(*output, std::vector{data.count()});

  const Executor engine = engine_executor(program, threads);
  FixedRunner runner(program, {}, engine, data.name());
  if (runner.readout().width() == 1) {
    throw Error("the program has one output, so its class is always 0",
                "certify a classifier; for a regression, 'lifc verify' gives the output's error");
  }
  Responsiveness responsiveness = responsiveness_of(program, {}, engine);
  GroupingCheck grouping(runner.readout());
  std::size_t certified = 0;
  std::size_t correct = 0;
  bool spans_levels = false;
  while (!data.at_end()) {
    const Batch batch = data.next(std::min(batch_per_thread * threads, data.batch_size(0)));
    require_static(batch, data);
    const Outputs outputs = runner.run(batch.input);
    responsiveness.add(batch.input, outputs);
    grouping.add(batch, outputs);
    std::vector<std::vector<Range>> boxes;
    for (std::size_t i = 0; i < batch.input.count; ++i) {
      boxes.push_back(input_box(program.input, batch.input.at(i, 0), radius));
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
  }
  const std::string fault = responsiveness.fault();
  if (!fault.empty() && !arguments.has("allow-loss")) {
    throw CheckError(
        fmt::format("on {}, {}, so certificates would say nothing", data.name(), fault),
        likely_causes(compiled.file().dt) + "; --allow-loss certifies anyway");
  }
  require_fitting_input(arguments, runner.quantizer(), compiled.file());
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
  result.warn(runner.warnings());
  if (!fault.empty()) result.warnings.push_back(fault + ", so the certificates say nothing");
  if (radius > 0 && !spans_levels) {
    result.warnings.push_back(fmt::format(
        "within this radius no value reaches another input level; they are {:.4g} apart",
        1 / std::ranges::max(program.input.levels_per_unit)));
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
  return {"certify",
          "DIR --input DATA --radius R [-o OUT.npy]",
          "Prove that every input near a sample gets the same class.",
          {{"Certifying",
            {{"radius", "R", "how far each value may move, in the model's units: 0.01 or 1/255"},
             {"output,o", "OUT.npy", "write each sample's proven class, or -1, as int32"},
             decode_option(),
             classes_option()}},
           data_options({"input", "DATA", "static samples: npy, npz, IDX or CSV"})},
          certify};
}

}  // namespace lifc::cli
