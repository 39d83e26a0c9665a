#include "compiler/api/output_guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "compiler/directory/compiled.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/signature.h"

namespace lifc::api {
namespace {

namespace fs = std::filesystem;

/// What a command can write, by the name of its option's value.
struct Kind {
  std::string_view value;
  std::string_view what;
  /// Near the start of such a file.
  std::string_view mark;
};

constexpr std::array<Kind, 5> kinds{{{"OUT.npy", "an npy array", "\x93NUMPY"},
                                     {"OUT.svg", "an SVG picture", "<svg"},
                                     {"REPORT.html", "an HTML page", "<html"},
                                     {"MODEL.nir", "a model that lifc wrote", hdf5::signature},
                                     {"DIR", "a directory", ""}}};

std::string start_of(const fs::path& path) {
  std::string start(256, '\0');
  std::ifstream stream(path, std::ios::binary);
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  return start;
}

bool is_of_kind(const fs::path& path, const Kind& kind) {
  const std::string start = start_of(path);
  if (start.starts_with(hdf5::signature))
    return kind.mark == hdf5::signature && has_stored_settings(path);
  if (start.empty() || start.find(kind.mark) != std::string::npos) return true;
  // Its name says what it is for, unless it holds something that is recognisably else.
  const bool is_text = std::ranges::none_of(start, [](unsigned char c) { return c < '\t'; });
  return is_text && path.extension() == fs::path(kind.value).extension();
}

/// Returns the files that the command reads.
std::vector<std::string> inputs_of(const std::vector<Option>& options, const Request& request) {
  std::vector<std::string> inputs = request.operands;
  for (const Setting& given : request.settings) {
    const auto* path = std::get_if<std::string>(&given.value);
    if (path == nullptr || !std::ranges::find(options, given.name, &Option::name)->reads_file)
      continue;
    inputs.insert(inputs.end(), {*path, path->substr(path->find('=') + 1)});  // As in NAME=FILE.
  }
  return inputs;
}

void guard(const std::string& output, const Kind& kind, const std::string& remedy,
           const std::vector<std::string>& inputs) {
  std::error_code ignored;
  if (kind.mark.empty()) {
    for (const std::string& input : inputs) {
      if (fs::equivalent(compiled_directory_of(input), output, ignored)) {
        throw Error(
            fmt::format("{} is an input, and compiling into {} would replace it", quote(input),
                        quote(output)),
            fmt::format("name another directory with {}, or compile from a copy", opt::output()));
      }
    }
    return;
  }
  if (!fs::is_regular_file(output, ignored)) return;
  const auto is_output = [&](const std::string& input) {
    return fs::equivalent(input, output, ignored);
  };
  if (std::ranges::any_of(inputs, is_output))
    throw Error(fmt::format("the output {} is also an input", quote(output)), remedy);
  if (!compiled_directory_of(output).empty())
    throw Error(fmt::format("the output {} is part of a compiled directory", quote(output)),
                remedy);
  if (!is_of_kind(output, kind))
    throw Error(fmt::format("the output {} exists, and is not {}", quote(output), kind.what),
                remedy + ", or delete it first");
}

}  // namespace

void guard_outputs(const std::vector<Option>& options, const Request& request) {
  for (const Option& option : options) {
    const auto* kind = std::ranges::find(kinds, option.value, &Kind::value);
    if (const auto path = request.text(option); path && kind != kinds.end())
      guard(*path, *kind, "name another file with " + option(), inputs_of(options, request));
  }
}

}  // namespace lifc::api
