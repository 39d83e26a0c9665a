#include "runtime/data/array.h"

#include <fmt/format.h>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/data/array_reader.h"
#include "runtime/data/formats.h"

namespace lifc {

Array read_array(const std::filesystem::path& path, const std::optional<MemoryArray>& memory) {
  const auto reader = memory ? data::open_memory(*memory) : data::open_array({path});
  const data::ArrayInfo& info = reader->info();
  const auto size = limits::product(info.shape, limits::sample_values);
  if (!size) {
    throw Error(fmt::format("{} has the shape {}; the limit is {} values", info.name,
                            shape_text(info.shape), limits::sample_values),
                "check that this is the right file");
  }
  Array array{info.shape, std::vector<double>(*size)};
  reader->read(array.values);
  reader->finish();
  return array;
}

}  // namespace lifc
