#include "compiler/cli/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "compiler/cli/decoding.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/npy_writer.h"
#include "runtime/trace/decode.h"

namespace lifc::cli {
namespace {

constexpr std::size_t shown_classes = 20;
constexpr std::size_t most_decoded_values = std::size_t{1} << 24;

}  // namespace

void refuse_to_overwrite_input(const Arguments& arguments, const std::string& output) {
  std::error_code ignored;
  for (const auto& input :
       {arguments.text("input"), arguments.text("labels"), std::optional(arguments.operand("")),
        arguments.text("time-weights"), arguments.text("first-spike-values"),
        arguments.text("readout-weights"), arguments.text("readout-bias")}) {
    if (input && std::filesystem::equivalent(*input, output, ignored)) {
      throw Error(fmt::format("the output {} is also an input", quote(output)),
                  "name another file with -o");
    }
  }
}

OptionGroup output_options() {
  return {"Output",
          {{"output,o", "OUT.npy", "write the outputs, as float32"},
           {"record", "NODE", "write this node's spikes in place of the output"}}};
}

Reading reading_of(const Arguments& arguments) {
  Reading reading{.node = arguments.text("record")};
  if (const auto text = arguments.text("decode")) reading.decoder = parse_decoder(*text);
  if (decodes_raster(arguments)) reading.decoder = Decoder::none;
  return reading;
}

Result evaluate(const Arguments& arguments, Dataset& data, const Readout& readout,
                std::size_t batch_size, const std::function<Outputs(const Batch&)>& run,
                const std::string& how) {
  std::vector<std::size_t> shape = readout.shape(data.steps());
  const auto decoder = raster_decoder(arguments, data.steps(), shape.back());
  if (decoder) {
    shape = {decoded_width(*decoder, data.steps(), shape.back())};
    batch_size = std::clamp<std::size_t>(most_decoded_values / shape.back(), 1, batch_size);
  }
  shape.insert(shape.begin(), data.count());
  const auto path = arguments.text("output");
  std::optional<NpyWriter<float>> writer;
  if (path) {
    refuse_to_overwrite_input(arguments, *path);
    writer.emplace(*path, shape);
  }
  std::size_t correct = 0;
  std::vector<std::int64_t> first_classes;
  std::chrono::duration<double> elapsed{};
  while (!data.at_end()) {
    const Batch batch = data.next(batch_size);
    const auto start = std::chrono::steady_clock::now();
    Outputs outputs = run(batch);
    if (decoder) {
      outputs.values = decode(*decoder, outputs.values);
      outputs.classes = predict(outputs.values);
    }
    elapsed += std::chrono::steady_clock::now() - start;
    if (writer) writer->append(outputs.values.values);
    correct += count_equal(outputs.classes, batch.labels);
    for (std::size_t i = 0; i < batch.input.count && first_classes.size() < shown_classes; ++i) {
      first_classes.push_back(outputs.classes[i]);
    }
  }
  if (writer) writer->commit();

  Result result{
      fmt::format("ran {} {} in {:.3g} s\n", counted(data.count(), "sample"), how, elapsed.count()),
      {{"samples", data.count()}, {"seconds", elapsed.count()}, {"steps", data.steps()}},
      data.notes()};
  if (data.has_labels()) {
    const double accuracy = static_cast<double>(correct) / static_cast<double>(data.count());
    result.text += fmt::format("accuracy {:.2f}%\n", 100 * accuracy);
    result.json.set("accuracy", accuracy);
  } else if (!path) {
    result.text += fmt::format("classes: {}{}\n", fmt::join(first_classes, " "),
                               data.count() > shown_classes ? " ..." : "");
  }
  if (path) result.text += fmt::format("wrote {} {}\n", quote(*path), shape_text(shape));
  return result;
}

}  // namespace lifc::cli
