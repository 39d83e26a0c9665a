#include "compiler/cli/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "compiler/cli/decoding.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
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

Evaluation::Evaluation(const Arguments& arguments, Dataset& data, const Readout& readout)
    : data_(data),
      path_(arguments.text("output")),
      keeps_output_(arguments.called() && !path_),
      shape_(readout.shape(data.steps())) {
  decoder_ = raster_decoder(arguments, data.steps(), shape_.back());
  if (decoder_) shape_ = {decoded_width(*decoder_, data.steps(), shape_.back())};
  shape_.insert(shape_.begin(), data.count());
  if (path_) {
    refuse_to_overwrite_input(arguments, *path_);
    writer_.emplace(*path_, shape_);
  }
}

void Evaluation::add(const std::vector<std::int64_t>& labels, const std::function<Outputs()>& run) {
  const auto start = std::chrono::steady_clock::now();
  Outputs outputs = run();
  if (decoder_) {
    outputs.values = decode(*decoder_, outputs.values);
    outputs.classes = predict(outputs.values);
  }
  elapsed_ += std::chrono::steady_clock::now() - start;
  std::vector<float>& values = outputs.values.values;
  if (writer_) writer_->append(values);
  if (keeps_output_ && output_.empty()) {
    output_ = std::move(values);
  } else if (keeps_output_) {
    output_.insert(output_.end(), values.begin(), values.end());
  }
  correct_ += count_equal(outputs.classes, labels);
  for (std::size_t i = 0; i < outputs.classes.size() && first_classes_.size() < shown_classes; ++i)
    first_classes_.push_back(outputs.classes[i]);
}

void Evaluation::add_all(std::size_t batch_size, const std::function<Outputs(const Batch&)>& run) {
  if (decoder_)
    batch_size = std::clamp<std::size_t>(most_decoded_values / shape_.back(), 1, batch_size);
  while (!data_.at_end()) {
    const Batch batch = data_.next(batch_size);
    add(batch.labels, [&] { return run(batch); });
  }
}

Result Evaluation::finish(const std::string& how) {
  if (writer_) writer_->commit();
  const std::size_t samples = data_.count();
  Result result{
      fmt::format("ran {} {} in {:.3g} s\n", counted(samples, "sample"), how, elapsed_.count()),
      {{"samples", samples}, {"seconds", elapsed_.count()}, {"steps", data_.steps()}},
      data_.notes()};
  if (data_.has_labels()) {
    const double accuracy = static_cast<double>(correct_) / static_cast<double>(samples);
    result.text += fmt::format("accuracy {:.2f}%\n", 100 * accuracy);
    result.json.set("accuracy", accuracy);
  } else if (!path_) {
    result.text += fmt::format("classes: {}{}\n", fmt::join(first_classes_, " "),
                               samples > shown_classes ? " ..." : "");
  }
  if (path_) result.text += fmt::format("wrote {} {}\n", quote(*path_), shape_text(shape_));
  if (keeps_output_) {
    result.output_shape = shape_;
    result.output = std::move(output_);
  }
  return result;
}

}  // namespace lifc::cli
