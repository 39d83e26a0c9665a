#include "compiler/api/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/base/parallel.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

constexpr std::size_t shown_classes = 20;
constexpr std::size_t shown_values = 8;

}  // namespace

Evaluation::Evaluation(const Request& request, Dataset& data, const Readout& readout)
    : data_(data),
      readout_(readout),
      path_(request[opt::output]),
      keeps_output_(request.in_memory && !path_),
      shows_output_node_(!request.has(opt::record)),
      shape_(readout.shape(data.steps())),
      grouping_(readout),
      silent_(shows_output_node_ && readout.reads_spikes()) {
  shape_.insert(shape_.begin(), data.count());
  if (path_) writer_.emplace(*path_, shape_);
}

void Evaluation::add(const Batch& batch, const std::function<Outputs()>& run) {
  const auto start = std::chrono::steady_clock::now();
  Outputs outputs = run();
  elapsed_ += std::chrono::steady_clock::now() - start;
  score_.add(batch, outputs);
  if (shows_output_node_) grouping_.add(batch, outputs);
  std::vector<float>& values = outputs.values.values;
  silent_ = silent_ && std::ranges::all_of(values, [](float value) { return value == 0; });
  for (std::size_t i = 0; i < values.size() && first_values_.size() <= shown_values; ++i)
    first_values_.push_back(values[i]);
  if (writer_) writer_->append(values);
  if (keeps_output_ && output_.empty()) {
    output_ = std::move(values);
  } else if (keeps_output_) {
    output_.insert(output_.end(), values.begin(), values.end());
  }
  for (std::size_t i = 0; i < outputs.classes.size() && first_classes_.size() < shown_classes; ++i)
    first_classes_.push_back(outputs.classes[i]);
}

void Evaluation::add_all(std::size_t batch_size, std::size_t threads,
                         const std::function<Outputs(const Batch&)>& run) {
  Team team(std::min<std::size_t>(threads, 2));
  std::optional<Batch> next;
  const auto read = [&] {
    if (!data_.at_end()) next = data_.next(batch_size);
  };
  for (read(); next;) {
    Batch batch = *std::exchange(next, std::nullopt);
    bool has_read = false;
    std::atomic<bool> has_run = false;
    team.run(2, [&](std::size_t /*task*/, std::size_t thread) {
      if (threads > 1 && thread == 0 && !std::exchange(has_read, true)) {
        read();
      } else if (!has_run.exchange(true)) {
        add(batch, [&] { return run(batch); });
      }
    });
    batch = {};  // The next one can then have its memory, which is in the cache.
    if (!has_read) read();
  }
}

std::string Evaluation::first_outputs() const {
  std::string text;
  if (!readout_.reads_spikes() || readout_.width() == 1) {
    const auto shown = std::span(first_values_).first(std::min(first_values_.size(), shown_values));
    text = fmt::format("values: {:.6g}{}\n", fmt::join(shown, " "),
                       first_values_.size() > shown_values ? " ..." : "");
  }
  if (readout_.width() > 1 && (readout_.reads_spikes() || !readout_.is_raster())) {
    text += fmt::format("classes: {}{}\n", fmt::join(first_classes_, " "),
                        data_.count() > shown_classes ? " ..." : "");
  }
  return text;
}

Result Evaluation::finish(const std::string& how, const std::string& r2_key) {
  grouping_.finish();
  if (writer_) writer_->commit();
  const std::size_t samples = data_.count();
  Result result{
      fmt::format("ran {} {} in {:.3g} s\n", counted(samples, "sample"), how, elapsed_.count()),
      {{"samples", samples}, {"seconds", elapsed_.count()}, {"steps", data_.steps()}},
      data_.notes()};
  if (const auto accuracy = score_.accuracy()) {
    result.text += fmt::format("accuracy {:.2f}%\n", 100 * *accuracy);
    result.json.set("accuracy", accuracy);
  } else if (const auto r2 = score_.r2()) {
    result.text += fmt::format("R² {:.4f}, RMSE {:.4g}\n", *r2, score_.fit().rmse());
    result.json.set(r2_key, r2);
  } else if (!path_) {
    result.text += first_outputs();
  }
  if (path_) result.text += fmt::format("wrote {} {}\n", quote(*path_), shape_text(shape_));
  if (keeps_output_) {
    result.output_shape = shape_;
    result.output = std::move(output_);
  }
  return result;
}

}  // namespace lifc::api
