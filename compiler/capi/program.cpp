#include <span>

#include "compiler/api/describe.h"
#include "compiler/capi/guard.h"
#include "compiler/capi/handles.h"

using namespace lifc::capi;

lifc_program::lifc_program(std::shared_ptr<const lifc::Compiled> from) : compiled(std::move(from)) {
  for (const auto& [path, bytes] : compiled->files())
    listing.push_back({path.c_str(), bytes.data(), bytes.size()});
}

static lifc_program* program_of(lifc::DirectoryFiles files) {
  return new lifc_program(std::make_shared<const lifc::Compiled>(std::move(files)));
}

lifc_status lifc_load(const char* directory, lifc_program** program) {
  clear(program);
  return guarded_long([&] {
    lifc_program*& made = *required(program, "program");
    made = program_of(
        lifc::Compiled(std::filesystem::path(required(directory, "directory"))).read_files());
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
                          required(program, "program")->compiled->files());
  });
}

void lifc_program_free(lifc_program* program) { delete program; }

const lifc_file* lifc_program_files(const lifc_program* program, size_t* count) {
  if (count != nullptr) *count = program != nullptr ? program->listing.size() : 0;
  return program != nullptr ? program->listing.data() : nullptr;
}

const char* lifc_program_target(const lifc_program* program) {
  return program != nullptr ? program->compiled->file().target.c_str() : nullptr;
}

size_t lifc_program_steps(const lifc_program* program) {
  return program != nullptr ? program->compiled->file().program.steps.value_or(0) : 0;
}

size_t lifc_program_input_size(const lifc_program* program) {
  return program != nullptr ? program->compiled->file().program.input_size() : 0;
}

size_t lifc_program_output_size(const lifc_program* program) {
  if (program == nullptr) return 0;
  const lifc::Program& loaded = program->compiled->file().program;
  return loaded.taps[lifc::api::usual_output(loaded).tap].size;
}
