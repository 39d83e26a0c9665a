#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "runtime/base/files.h"
#include "runtime/base/json.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// The temporary folder through which an emitted script gets `request.json` and `input.npy`, and
/// returns a file of 32-bit integers for each recorded variable.
class ScriptExchange {
 public:
  /// Adds to the request the steps, and as "wanted" what the blank trace has room for: a
  /// population, and "s", "u" or "v" for its messages, currents or voltages.
  ScriptExchange(Json request, const Samples<std::int32_t>& input, const Trace& trace);

  const std::filesystem::path& path() const { return folder_.path(); }

  /// Fills a blank trace. Throws a `DeviceError` that blames `who` if a record is incomplete.
  void read(Trace& trace, const Program& program, std::string_view who) const;

 private:
  TemporaryDirectory folder_;
};

}  // namespace lifc
