#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "models/nir/model.h"
#include "models/simulate/simulate.h"
#include "runtime/base/files.h"
#include "runtime/data/array.h"
#include "runtime/trace/decode.h"
#include "tests/support/paths.h"

namespace lifc::testing {

inline std::filesystem::path data_dir() { return source_dir() / "tests/data"; }

inline std::vector<float> read_floats(const std::filesystem::path& path) {
  const Array array = read_array(path);
  return {array.values.begin(), array.values.end()};
}

/// Reads `samples` sequences of equal length, whatever the file's other axes are.
inline Samples<float> read_sequences(const std::filesystem::path& path, std::size_t samples,
                                     const Network& network) {
  std::vector<float> values = read_floats(path);
  const std::size_t width = network.input_size();
  return {samples, values.size() / samples / width, width, false, std::move(values)};
}

/// Decodes the node called `node`, or the output.
inline Samples<float> run(const Network& network, const Samples<float>& input,
                          Decoder decoder = Decoder::none, const std::string& node = "") {
  const Tap& tap =
      node.empty() ? network.taps[network.outputs[0].tap] : find_tap(network.taps, node);
  Recording recording(network.populations.size());
  watch_tap(tap, decoder, recording);
  return decode(tap, decoder, FloatSimulator(network).run(input, recording));
}

inline std::string bytes_of(const std::filesystem::path& path) {
  return read_file(path, std::size_t{1} << 26);
}

/// Expects the written model to read back equal, and to be written again with the same bytes.
inline void expect_round_trip(const Model& model) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "a.nir", model_bytes(model));
  const Model again = read_model(folder.path() / "a.nir", {});
  EXPECT_TRUE(again.network == model.network);
  write_file(folder.path() / "b.nir", model_bytes(again));
  EXPECT_TRUE(bytes_of(folder.path() / "a.nir") == bytes_of(folder.path() / "b.nir"));
}

inline bool warns(const Model& model, const std::string& words) {
  return std::ranges::any_of(model.warnings, [&](const std::string& warning) {
    return warning.find(words) != std::string::npos;
  });
}

}  // namespace lifc::testing
