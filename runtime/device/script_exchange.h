#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "runtime/base/files.h"
#include "runtime/base/json.h"
#include "runtime/base/samples.h"
#include "runtime/device/level_file.h"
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

  /// The same for a stream. The trace may have any steps.
  ScriptExchange(Json request, const LevelFile& levels, const Trace& trace);

  const std::filesystem::path& path() const { return folder_.path(); }

  /// Fills a blank trace with the next steps of the records. Throws a `DeviceError` that blames
  /// `who` if one is incomplete.
  void read(Trace& trace, const Program& program, std::string_view who);

 private:
  void write_request(Json request, std::size_t steps, const Trace& trace) const;

  TemporaryDirectory folder_;
  /// Over all samples: how many there are, and how many were read.
  std::size_t rows_;
  std::size_t rows_read_ = 0;
};

}  // namespace lifc
