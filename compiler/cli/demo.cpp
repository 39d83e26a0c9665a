#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "compiler/cli/dispatch.h"
#include "compiler/targets/targets.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::cli {

/// The example model and its data.
std::vector<EmittedFile> demo_files();

namespace {

using namespace api;
namespace fs = std::filesystem;

class Demo {
 public:
  explicit Demo(fs::path folder) : folder_(std::move(folder)) {
    fs::create_directories(folder_);
    for (const EmittedFile& file : demo_files()) {
      const fs::path path = folder_ / file.path;
      if (!exists(path)) write_file(path, file.bytes);
      if (read_file(path, INT_MAX) != file.bytes)
        throw Error(quote(path.string()) + " exists, and is not the demo's", "name another folder");
    }
  }

  /// Verifies on the first of the devices that works here.
  void run(const std::string& target, const std::vector<std::string>& devices) {
    show({"compile", "@tutorial.nir", "--from", "snntorch", "--steps", "25", "--target", target,
          "--calibrate", "@calibration-images.idx.gz", "--input-scale", "1/255", "-o",
          "@" + target});
    std::vector<std::string> words{
        "verify",        "@" + target, "--input",  "@test-images.idx.gz",
        "--input-scale", "1/255",      "--labels", "@test-labels.idx.gz"};
    const auto ready = std::ranges::find_if(devices, [](const std::string& name) {
      return std::ranges::find(all_devices(), name, &DeviceKind::name)->status().available;
    });
    if (ready != devices.end()) words.insert(words.end(), {"--device", *ready});
    show(words);
    if (ready != devices.begin())
      result_.text +=
          fmt::format("The device {} is not installed; 'lifc devices' says how to get it.\n\n",
                      quote(devices.front()));
  }

  Result finish() && {
    result_.json = {{"runs", runs_}, {"passed", result_.passed}};
    return std::move(result_);
  }

 private:
  /// A word that starts with @ names a file in the folder.
  void show(std::vector<std::string> words) {
    result_.text += "$ lifc";
    for (std::string& word : words) {
      const bool is_file = word.starts_with('@');
      result_.text += " " + word.substr(is_file ? 1 : 0);
      if (is_file) word = folder_ / word.substr(1);
    }
    Result done = dispatch(words);
    const std::string prefix = printable((folder_ / "").string());
    for (std::size_t at = 0; (at = done.text.find("'" + prefix, at)) != std::string::npos;)
      done.text.erase(++at, prefix.size());
    result_.text += "\n" + done.text + "\n";
    result_.warn(done.warnings);
    result_.passed = result_.passed && done.passed;
    runs_.push_back(std::move(done.json));
  }

  fs::path folder_;
  Result result_;
  Json::List runs_;
};

constexpr Text kept_folder{"output", "FOLDER", "keep the model, its data and the programs there"};

Result run_demo(const Request& request) {
  request.require_no_operand();
  const TemporaryDirectory temporary;
  Demo demo(request[kept_folder].value_or(temporary.path()));
  demo.run("spinnaker2", {"qemu", "host"});
  demo.run("loihi2", {"lava"});
  return std::move(demo).finish();
}

}  // namespace

Command demo_command() {
  return {"demo",
          "",
          {},
          "Compile a bundled model for both chips, and verify it.",
          {{"Output", {kept_folder}}},
          run_demo};
}

}  // namespace lifc::cli
