#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"
#include "runtime/data/event_files.h"
#include "runtime/data/formats.h"

// A folder of recordings, or a folder with one such folder for each class.

namespace lifc::data {
namespace {

namespace fs = std::filesystem;

struct Listing {
  /// Within the folder.
  std::vector<std::string> files;
  /// One for each file, if they are in folders by class.
  std::vector<double> classes;
};

struct Entries {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

/// Leaves out what is no recording, such as the hidden files that macOS adds.
Entries entries_of(const fs::path& folder) {
  Entries entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    throw_if_interrupted();
    const std::string name = entry.path().filename().string();
    const std::string extension = lower_case(entry.path().extension().string());
    if (name.starts_with('.') || name == "__MACOSX") continue;
    if (entry.is_directory()) {
      entries.folders.push_back(name);
    } else if (extension == ".bin" || extension == ".npy") {
      entries.files.push_back(name);
    }
  }
  if (error) {
    throw Error(fmt::format("cannot read {}: {}", quote(folder.string()), error.message()),
                "check its permissions");
  }
  std::ranges::sort(entries.files, in_natural_order);
  std::ranges::sort(entries.folders);
  return entries;
}

std::optional<unsigned> number_of(const std::string& name) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(number)
                                                                  : std::nullopt;
}

Listing list_folder(const fs::path& folder) {
  Entries top = entries_of(folder);
  const auto is_bin = [](const std::string& name) { return lower_case(name).ends_with(".bin"); };
  Listing listing{std::move(top.files)};
  // Beside the classes, an npy file is something else, such as their labels.
  if (!top.folders.empty()) std::erase_if(listing.files, std::not_fn(is_bin));
  const bool has_loose_files = !listing.files.empty();
  const bool numbered = std::ranges::all_of(
      top.folders, [](const auto& name) { return number_of(name).has_value(); });
  if (numbered) std::ranges::sort(top.folders, in_natural_order);
  for (std::size_t k = 0; k < top.folders.size(); ++k) {
    const std::string& name = top.folders[k];
    const Entries inner = entries_of(folder / name);
    if (!inner.folders.empty() || (has_loose_files && !inner.files.empty())) {
      throw Error(
          fmt::format("{} is not a folder of recordings, or of one folder for each class: see {}",
                      quote(folder.string()), quote(name)),
          "name the folder that holds the classes, such as Test");
    }
    for (const std::string& file : inner.files)
      listing.files.push_back((fs::path(name) / file).string());
    if (!has_loose_files)
      listing.classes.resize(listing.files.size(),
                             static_cast<double>(numbered ? number_of(name).value_or(0) : k));
  }
  if (listing.files.empty()) {
    throw Error(fmt::format("{} is a directory without .bin or .npy files of events",
                            quote(folder.string())),
                "name a data file, or a folder of recordings");
  }
  const auto differs = [&](const std::string& name) {
    return is_bin(name) != is_bin(listing.files[0]);
  };
  if (const auto odd = std::ranges::find_if(listing.files, differs); odd != listing.files.end()) {
    throw Error(fmt::format("{} holds two kinds of file: {} and {}", quote(folder.string()),
                            quote(listing.files[0]), quote(*odd)),
                "move those that are not recordings elsewhere");
  }
  return listing;
}

class ClassReader final : public ArrayReader {
 public:
  ClassReader(std::string name, std::vector<double> classes) : classes_(std::move(classes)) {
    info_ = {std::move(name), {classes_.size()}};
  }

  void read(std::span<double> values) override {
    std::copy_n(classes_.data() + given_, values.size(), values.begin());
    given_ += values.size();
  }

 private:
  std::vector<double> classes_;
  std::size_t given_ = 0;
};

}  // namespace

std::unique_ptr<ArrayReader> open_folder(const ArrayRequest& request) {
  Listing listing = list_folder(request.path);
  std::string name = file_label(request.path);
  if (request.role == Role::labels) {
    if (!listing.classes.empty())
      return std::make_unique<ClassReader>(std::move(name), std::move(listing.classes));
    throw Error(fmt::format("{} has no folder for each class", name),
                "sort the recordings into folders named 0, 1 and so on, or name a file of labels");
  }
  const std::size_t count = listing.files.size();
  auto open = [folder = request.path, files = std::move(listing.files)](std::size_t k) {
    return open_bytes(folder / files[k]);
  };
  return open_binned(event_files(std::move(name), count, std::move(open)), request);
}

}  // namespace lifc::data
