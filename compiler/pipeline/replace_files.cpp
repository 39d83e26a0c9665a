#include "compiler/pipeline/replace_files.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

namespace fs = std::filesystem;

/// Renames files, and takes all renames back unless `keep` is called.
class Moves {
 public:
  Moves() = default;
  Moves(const Moves&) = delete;
  Moves& operator=(const Moves&) = delete;
  ~Moves() {
    std::error_code ignored;
    for (auto move = done_.rbegin(); move != done_.rend(); ++move) {
      fs::rename(move->second, move->first, ignored);
    }
  }

  void move(const fs::path& from, const fs::path& to) {
    fs::create_directories(to.parent_path());
    fs::rename(from, to);
    done_.emplace_back(from, to);
  }
  void keep() { done_.clear(); }

 private:
  std::vector<std::pair<fs::path, fs::path>> done_;
};

void merge_into(const fs::path& directory, std::set<std::string> outdated, const fs::path& fresh,
                const fs::path& attic) {
  std::set<std::string> written;
  for (const auto& entry : fs::recursive_directory_iterator(fresh)) {
    if (entry.is_regular_file()) written.insert(entry.path().lexically_relative(fresh).string());
  }
  outdated.insert(written.begin(), written.end());
  Moves moves;
  for (const std::string& name : outdated) {
    const auto status = fs::symlink_status(directory / name);
    if (fs::exists(status) && !fs::is_directory(status)) moves.move(directory / name, attic / name);
  }
  for (const std::string& name : written) moves.move(fresh / name, directory / name);
  moves.keep();
  // Folders that this emptied go too; removing one that holds anything fails, harmlessly.
  std::error_code ignored;
  for (const std::string& name : outdated) {
    for (fs::path folder = fs::path(name).parent_path(); !folder.empty();
         folder = folder.parent_path()) {
      if (!fs::is_symlink(directory / folder, ignored)) fs::remove(directory / folder, ignored);
    }
  }
}

}  // namespace

void replace_files(const fs::path& directory, const std::set<std::string>& outdated,
                   const std::function<void(const fs::path&)>& write) {
  try {
    fs::path place = fs::weakly_canonical(fs::absolute(directory));
    if (!place.has_filename()) place = place.parent_path();
    const bool exists = fs::exists(place);
    fs::create_directories(place.parent_path());
    const TemporaryDirectory stage(exists ? place / "." : place);
    const fs::path fresh = stage.path() / "new";
    fs::create_directory(fresh);
    write(fresh);
    if (exists) {
      merge_into(place, outdated, fresh, stage.path() / "old");
    } else {
      fs::rename(fresh, place);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(
        fmt::format("cannot write {}: {}", quote(directory.string()), error.code().message()),
        "choose a writable place with free space");
  }
}

}  // namespace lifc
