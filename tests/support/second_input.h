#pragma once

#include <algorithm>

#include "runtime/base/samples.h"
#include "runtime/program/vocabulary.h"

namespace lifc::testing {

/// Gives a network or program a second input like its first, which every other projection from
/// the input then reads. Its values are the first's in reverse.
template <class Model, class T>
void add_second_input(Model& model, Samples<T>& data) {
  model.inputs.push_back(model.inputs.front());
  model.inputs.back().name = "second";
  std::size_t readers = 0;
  for (auto& projection : model.projections) {
    if (is_input(projection.source) && readers++ % 2 == 0) projection.source = from_input(1);
  }
  Samples<T> both{data.count, data.steps, 2 * data.width, data.constant};
  for (auto row = data.values.begin(); row != data.values.end(); row += data.width) {
    both.values.insert(both.values.end(), row, row + data.width);
    std::reverse_copy(row, row + data.width, std::back_inserter(both.values));
  }
  data = std::move(both);
}

}  // namespace lifc::testing
