#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/target/target.h"
#include "runtime/base/json.h"
#include "runtime/data/npy_writer.h"

namespace lifc {

/// Writes `network.json` and the npy files that it names, which scripts/tables.py reads.
class ScriptTables {
 public:
  /// They join `files`. The description lies in `folder`, and the arrays in `subfolder` of that.
  ScriptTables(std::vector<EmittedFile> files, std::string folder, std::string subfolder)
      : files_(std::move(files)), folder_(std::move(folder)), subfolder_(std::move(subfolder)) {}

  /// Returns the name by which a script finds the array.
  template <class T>
  std::string table(const std::string& name, const std::vector<T>& values,
                    const std::vector<std::size_t>& shape = {}) {
    std::string path = subfolder_ + name + ".npy";
    files_.push_back(
        {folder_ + path, npy_bytes<T>(shape.empty() ? std::vector{values.size()} : shape, values)});
    return path;
  }
  /// Returns the value that all neurons share, or else a table, of which equal ones are stored
  /// once.
  Json per_neuron(const std::vector<double>& values);

  /// Adds the program's steps, inputs and outputs to the description, and returns all files.
  std::vector<EmittedFile> finish(Json description, const Program& program,
                                  const std::string& id) &&;

 private:
  Json output(const Tap& tap, const Output& output);

  std::vector<EmittedFile> files_;
  std::string folder_;
  std::string subfolder_;
  std::map<std::vector<double>, std::string> neuron_tables_;
};

/// A population's index, or "input" and the input's index.
inline Json source_json(std::size_t source) {
  return is_input(source) ? Json("input" + std::to_string(input_index(source))) : Json(source);
}

}  // namespace lifc
