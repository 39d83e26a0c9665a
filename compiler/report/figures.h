#pragma once

#include <cstddef>

#include "compiler/report/html.h"
#include "runtime/base/samples.h"

// Pictures of one sample over its steps.

namespace lifc::report {

/// Consecutive steps or neurons.
struct Window {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
};

/// Returns up to `most` of `all` indices, with `centre` as near their middle as can be.
Window window_around(std::size_t centre, std::size_t most, std::size_t all);

/// Says that only a part of `all` is drawn, if so, and `where` it lies.
Html part_remark(Window neurons, Window steps, const Samples<float>& all, const char* where);

/// Puts a title, both axes and a caption around a picture.
Html framed(const Html& title, const Html& top, const Html& bottom, Window steps,
            const Html& picture, const Html& remarks);

/// Draws one sample's values in both runs, around their largest difference. `truth` may be empty.
Html curves(const Html& title, const Samples<float>& in_float, const Samples<float>& in_fixed,
            const Samples<float>& truth = {});

}  // namespace lifc::report
