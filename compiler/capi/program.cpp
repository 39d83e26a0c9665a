#include <span>

#include "compiler/capi/guard.h"
#include "compiler/capi/handles.h"
#include "compiler/cli/inputs.h"

namespace lifc::capi {
namespace {

lifc_program* program_of(DirectoryFiles files) {
  ProgramFile file = parse_directory(files);
  return new lifc_program{std::make_shared<const LoadedProgram>(std::move(file), std::move(files))};
}

}  // namespace

LoadedProgram::LoadedProgram(ProgramFile file, DirectoryFiles files)
    : file_(std::move(file)), files_(std::move(files)) {
  for (const auto& [path, bytes] : files_)
    listing_.push_back({path.c_str(), bytes.data(), bytes.size()});
}

std::shared_ptr<const Engine> LoadedProgram::engine() const {
  std::unique_lock lock(mutex_);
  if (engine_) return engine_;
  // Making one asks the interrupt check, which may wait for a lock that another caller holds.
  lock.unlock();
  auto made = std::make_shared<const Engine>(file_.program);
  lock.lock();
  return engine_ = std::move(made);
}

lifc_program* load_program(const std::filesystem::path& directory) {
  const CompiledDirectory compiled(cli::as_compiled_directory(directory).value_or(directory));
  return new lifc_program{
      std::make_shared<const LoadedProgram>(compiled.file(), compiled.read_files())};
}

}  // namespace lifc::capi

using namespace lifc::capi;

lifc_status lifc_load(const char* directory, lifc_program** program) {
  clear(program);
  return guarded_long([&] {
    lifc_program*& made = *required(program, "program");
    made = load_program(required(directory, "directory"));
  });
}

lifc_status lifc_load_files(const lifc_file* files, size_t count, lifc_program** program) {
  clear(program);
  return guarded_long([&] {
    lifc_program*& made = *required(program, "program");
    lifc::DirectoryFiles copies;
    for (const auto& [path, bytes, size] :
         std::span(count > 0 ? required(files, "files") : files, count)) {
      std::string& copy = copies[required(path, "files->path")];
      if (size > 0) copy.assign(static_cast<const char*>(required(bytes, "files->bytes")), size);
    }
    made = program_of(std::move(copies));
  });
}

lifc_status lifc_save(const lifc_program* program, const char* directory) {
  return guarded_long([&] {
    lifc::write_directory(required(directory, "directory"),
                          required(program, "program")->loaded->files());
  });
}

void lifc_program_free(lifc_program* program) { delete program; }

const lifc_file* lifc_program_files(const lifc_program* program, size_t* count) {
  if (count != nullptr) *count = program != nullptr ? program->loaded->listing().size() : 0;
  return program != nullptr ? program->loaded->listing().data() : nullptr;
}

const char* lifc_program_target(const lifc_program* program) {
  return program != nullptr ? program->loaded->file().target.c_str() : nullptr;
}

size_t lifc_program_steps(const lifc_program* program) {
  return program != nullptr ? program->loaded->file().program.steps : 0;
}

size_t lifc_program_input_size(const lifc_program* program) {
  return program != nullptr ? program->loaded->file().program.input.size() : 0;
}

size_t lifc_program_output_size(const lifc_program* program) {
  if (program == nullptr) return 0;
  const lifc::Program& loaded = program->loaded->file().program;
  return loaded.taps[loaded.output.tap].size;
}
