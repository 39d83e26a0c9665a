#include "runtime/data/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::data {
namespace {

using Axes = std::span<const std::size_t>;

std::size_t size_of(Axes axes) { return limits::product(axes, limits::sample_values).value_or(0); }

/// Returns the running products of the axes: the places where they divide the flat values.
Shape cuts(Axes axes) {
  Shape result{1};
  for (const std::size_t extent : axes) {
    if (extent != 1) result.push_back(result.back() * extent);
  }
  return result;
}

/// Whether one shape is the other with neighbouring axes merged, axes of 1 aside. Equal sizes are
/// not enough: [32, 32, 3] holds the values of [3, 32, 32] in another order.
bool matches(Axes axes, Axes input) {
  if (size_of(axes) == 0 || size_of(axes) != size_of(input)) return false;
  const Shape ours = cuts(axes);
  const Shape theirs = cuts(input);
  return std::ranges::includes(ours, theirs) || std::ranges::includes(theirs, ours);
}

bool matches_from(Axes shape, std::size_t axis, Axes input) {
  return shape.size() >= axis && matches(shape.subspan(axis), input);
}

/// Whether the axes from `axis` on would match with the last moved to their front.
bool matches_rotated(Axes shape, std::size_t axis, Axes input) {
  if (shape.size() < axis + 2) return false;
  Shape rotated(shape.begin() + axis, shape.end());
  std::rotate(rotated.begin(), rotated.end() - 1, rotated.end());
  return matches(rotated, input);
}

std::string mismatch_help(const ArrayInfo& array, Axes input) {
  const Axes shape = array.shape;
  if (!array.shape_help.empty()) return array.shape_help;
  if (matches_rotated(shape, 1, input) || matches_rotated(shape, 2, input)) {
    return "the channels seem to come last; put them first, as with np.moveaxis(x, -1, -3)";
  }
  if (matches(shape, input)) return "if this is one sample, add the sample axis, as with x[None]";
  if (shape.size() > 2 && matches(shape.subspan(1, shape.size() - 2), input)) {
    return "if time is the last axis, make it the second, as with np.moveaxis(x, -1, 1)";
  }
  if (shape.size() > 1 && matches(shape.first(shape.size() - 1), input)) {
    return "if samples are on the last axis, make it the first, as with np.moveaxis(x, -1, 0)";
  }
  if (shape.size() == 1)
    return fmt::format("check that {} names the samples, not the labels", option("input"));
  return "check that the data belongs to this model, or reshape it";
}

[[noreturn]] void fail_on_shape(const ArrayInfo& array, Axes input) {
  const std::string axes = fmt::format("{}", fmt::join(input, ", "));
  throw Error(fmt::format("{} has the shape {}, but the network's input is {}: expected "
                          "[samples, {}] or [samples, steps, {}]",
                          array.name, shape_text(array.shape), shape_text(input), axes, axes),
              mismatch_help(array, input));
}

std::size_t static_steps(const ArrayInfo& array, std::optional<std::size_t> steps) {
  if (steps) return *steps;
  throw Error(
      fmt::format("{} has the shape {}: {} without a time axis, so the number of steps is "
                  "unknown",
                  array.name, shape_text(array.shape), counted(array.shape[0], "sample")),
      fmt::format("pass {}; or, if this is one sequence, add the sample axis, as with x[None]",
                  option("steps")));
}

/// Refuses an array whose first axis, and not its second, has the steps that are known.
void refuse_time_first(const ArrayInfo& array, const DataOptions& options, bool constant) {
  const Shape& shape = array.shape;
  const std::size_t steps = options.known_steps().value_or(0);
  if (array.timed || shape[0] != steps || shape.size() < 2 || shape[1] == steps) return;
  // Static samples look so only with an axis of 1 in the place of the batch.
  if (constant &&
      !(shape[1] == 1 && std::ranges::equal(Axes(shape).subspan(2), options.input_shape)))
    return;
  const std::string otherwise = constant ? "; if these are static samples, drop the second axis"
                                         : fmt::format("; if it is not, run or compile with {} {}",
                                                       option("steps"), shape[1]);
  throw Error(fmt::format("{} has the shape {}: sequences of {}, but the run has {}", array.name,
                          shape_text(shape), counted(shape[1], "step"), counted(steps, "step")),
              "time seems to be the first axis; make it the second, as with np.swapaxes(x, 0, 1)" +
                  otherwise);
}

std::size_t sequence_steps(const ArrayInfo& array, const DataOptions& options) {
  const std::size_t length = array.shape[1];
  const std::size_t steps = options.steps.value_or(length);
  const bool may_pad = options.binning.own_lengths || !array.lengths.empty();
  if (length == steps || (length < steps && may_pad)) return steps;
  if (!array.lengths.empty()) {
    throw Error(fmt::format("sample {} of {} has {}, but the run has at most {}",
                            std::ranges::max_element(array.lengths) - array.lengths.begin(),
                            array.name, counted(length, "step"), steps),
                array.binning.has_width()
                    ? fmt::format("calibrate on data with a recording as long, or cut and pad all "
                                  "recordings with {} {}",
                                  option("steps"), steps)
                    : fmt::format("run or compile with {} {}, or cut the sequences",
                                  option("steps"), length));
  }
  throw Error(fmt::format("{} has the shape {}: sequences of {}, but the run has {}", array.name,
                          shape_text(array.shape), counted(length, "step"), counted(steps, "step")),
              fmt::format("run or compile with {} {}, or cut or pad the sequences", option("steps"),
                          length));
}

}  // namespace

bool holds_samples(const Shape& shape, const Shape& input) {
  return matches_from(shape, 1, input) || matches_from(shape, 2, input);
}

Layout match_layout(const ArrayInfo& array, const DataOptions& options) {
  const Shape& input = options.input_shape;
  const Shape& shape = array.shape;
  if (std::ranges::count(shape, 0) > 0) {
    throw Error(fmt::format("{} holds no samples: its shape is {}", array.name, shape_text(shape)),
                "check the step that saved it");
  }
  const bool constant = !array.timed && matches_from(shape, 1, input);
  if (!constant && !matches_from(shape, 2, input)) fail_on_shape(array, input);

  refuse_time_first(array, options, constant);

  Layout layout{
      shape[0],
      constant ? static_steps(array, options.known_steps()) : sequence_steps(array, options),
      size_of(input), constant};
  layout.padded = !constant && (!array.lengths.empty() || shape[1] < layout.steps);
  if (layout.steps == 0 || (layout.steps > limits::steps && (constant || !options.may_be_long))) {
    throw Error(fmt::format("{} would run for {}; the range is 1 to {}", array.name,
                            counted(layout.steps, "step"), limits::steps),
                constant
                    ? fmt::format("change {}", option("steps"))
                    : fmt::format("split the sequences, or compile with {}", option("continuous")));
  }
  if (constant && shape.size() <= 2 && layout.count == layout.steps && layout.count > 1) {
    layout.notes.push_back(
        fmt::format("{} is read as {} static samples; if it is one sequence of {} steps, add the "
                    "sample axis, as with x[None]",
                    array.name, layout.count, layout.steps));
  }
  return layout;
}

}  // namespace lifc::data
