// Writes the seed corpus: a folder for each target, below the one argument.

#include <filesystem>
#include <iostream>
#include <string>

#include "runtime/base/files.h"
#include "runtime/schema/program_file.h"
#include "tests/support/paths.h"
#include "tests/support/random_program.h"

namespace {

namespace fs = std::filesystem;

void copy_fixtures(const fs::path& corpus) {
  const fs::path source = lifc::testing::source_dir();
  const auto copy = [&](const fs::path& file, const char* target) {
    fs::copy_file(file, corpus / target / file.filename(), fs::copy_options::overwrite_existing);
  };
  for (const auto& entry : fs::directory_iterator(source / "tests/data/samples")) {
    const fs::path extension = entry.path().extension();
    if (extension == ".npy" || extension == ".npz") copy(entry, "npy");
    if (extension == ".csv") copy(entry, "csv");
  }
  copy(source / "models/examples/test-labels.idx.gz", "idx");
  const fs::path field = source / "tests/data/field";
  copy(field / "event_data/tonic_sample0.npy", "events");
  for (const char* name :
       {"event_data/shd.h5", "event_bin_width/events.h5", "event_bin_width/grid.h5"})
    copy(field / name, "hdf5");
  lifc::write_file(corpus / "bin/two", std::string("\1\2\x80\0\5\3\4\1\0\0", 10));
}

void write_idx(const fs::path& folder) {
  for (const auto& [type, bytes] : {std::pair{8, 1}, {9, 1}, {11, 2}, {12, 4}, {13, 4}, {14, 8}}) {
    std::string file("\0\0\0\3\0\0\0\4\0\0\0\2\0\0\0\3", 16);
    file[2] = static_cast<char>(type);
    lifc::write_file(folder / std::to_string(type), file.append(24 * bytes, '\1'));
  }
}

void write_programs(const fs::path& folder) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    lifc::ProgramFile file{.target = "example",
                           .program = lifc::testing::random_case(seed).program,
                           .notes = {"a note"},
                           .files = {{"example/table.npy", 1, true}},
                           .dt = 1e-4};
    for (std::size_t i = 0; i < file.program.populations.size(); ++i) {
      file.mapping.cores.push_back(
          {.slot = i, .population = i, .neurons = file.program.populations[i].size});
    }
    const std::string bytes = lifc::serialise(file);
    lifc::parse_program_file(bytes, "a seed");  // An invalid seed would reach little.
    lifc::write_file(folder / std::to_string(seed), bytes.substr(lifc::seal("").size()));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: fuzz_seeds FOLDER\n";
    return 2;
  }
  const fs::path corpus = argv[1];
  for (const char* target : {"npy", "idx", "csv", "events", "bin", "hdf5", "netx", "program"}) {
    fs::create_directories(corpus / target);
  }
  copy_fixtures(corpus);
  write_idx(corpus / "idx");
  write_programs(corpus / "program");
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
