#include "compiler/report/report.h"

#include <fmt/format.h>

#include "compiler/cli/command.h"
#include "compiler/cli/decoding.h"
#include "compiler/cli/evaluate.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/verification.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

std::vector<OptionGroup> measuring_options() {
  OptionGroup checking = checking_options();
  checking.options.push_back(
      {"sample", "K", "draw this sample's spikes (from 0) rather than the first that changes"});
  return {data_options({"input", "DATA", "the samples; without them nothing is measured"}),
          checking, decoding_options()};
}

void refuse_measuring_options(const Arguments& arguments) {
  for (const OptionGroup& group : measuring_options()) {
    for (const Option& option : group.options) {
      if (!arguments.has(option.name) || option.name == "threads") continue;
      throw Error(fmt::format("--{} needs --input", option.name),
                  "name the samples with --input, or leave the option out");
    }
  }
}

std::string file_name(const std::string& path) {
  return std::filesystem::path(path).filename().string();
}

/// A report is passed on, so it names the user's files without their folders.
std::string without_folders(std::string text, const Arguments& arguments) {
  for (const char* option : {"input", "labels", "truth"}) {
    const auto path = arguments.text(option);
    if (!path) continue;
    const std::string whole = quote(*path);
    const std::string brief = quote(file_name(*path));
    for (auto at = text.find(whole); at != std::string::npos;
         at = text.find(whole, at + brief.size())) {
      text.replace(at, whole.size(), brief);
    }
  }
  return text;
}

/// Returns the options that decide which samples are read, and how.
std::vector<std::string> data_settings_used(const Arguments& arguments) {
  std::vector<std::string> used;
  std::vector<Option> options = data_options({"input"}).options;
  options.insert(options.end(), {decode_option(), classes_option()});
  for (const Option& option : options) {
    const auto value = arguments.text(option.name);
    if (!value || option.name == "threads") continue;
    const bool is_file =
        option.name == "input" || option.name == "labels" || option.name == "truth";
    const std::string shown = is_file ? file_name(*value) : *value;
    used.push_back(fmt::format("--{}{}{}", option.name, option.value.empty() && !is_file ? "" : " ",
                               arguments.array(option.name) ? "(an array)" : printable(shown)));
  }
  return used;
}

Verified measure(const Arguments& arguments, const CompiledDirectory& compiled,
                 const Model& model) {
  VerifyRequest request{arguments.text("device"), true, true};
  try {
    return verify_directory(arguments, compiled, model, request);
  } catch (const UnrunnableTable&) {
    // The changed table is a bad verdict, which deserves its report like any other.
    const std::string device = std::exchange(request.device, std::nullopt).value_or("");
    Verified verified = verify_directory(arguments, compiled, model, request);
    verified.result.warnings.push_back(
        fmt::format("the device {} could not run the changed tables, so it was not checked",
                    quote(device.substr(0, device.find(':')))));
    return verified;
  }
}

Result write_report(const Arguments& arguments) {
  const std::string& path = arguments.operand("a compiled directory");
  const std::string& output = arguments.required("output");
  if (!arguments.has("input")) refuse_measuring_options(arguments);
  const CompiledDirectory compiled(as_compiled_directory(path).value_or(path));
  StagedFile file(output);
  const Model model = compiled.model();
  report::Findings findings{.file = compiled.file(),
                            .model = model.network,
                            .model_warnings = model.warnings,
                            .changed_tables = compiled.changed_tables(),
                            .missing_tables = compiled.missing_tables()};
  Result result;
  if (arguments.has("input")) {
    Verified verified = measure(arguments, compiled, model);
    result = std::move(verified.result);
    findings.measured = std::move(verified.measurements);
    findings.data_settings = data_settings_used(arguments);
  } else {
    result.json = {{"samples", 0}};
    add_changed_tables(result, findings.changed_tables);
    result.json.set("passed", result.exit_status == 0 ? Json() : Json(false));
  }
  findings.failed = result.exit_status != 0;
  for (const std::string& warning : result.warnings)
    findings.warnings.push_back(without_folders(warning, arguments));
  file.write(report::render(findings));
  file.commit();
  result.json.set("output", output);
  result.text = fmt::format("{}\nwrote {}\n", report::headline(findings), quote(output));
  result.exit_status = 0;
  return result;
}

}  // namespace

Command report_command() {
  std::vector<OptionGroup> options = measuring_options();
  options.push_back({"Output", {{"output,o", "REPORT.html", "the file to write"}}});
  return {"report", "DIR [--input DATA] [--labels FILE] -o REPORT.html",
          "Write the verdict, the loss, ranges, spikes, cores and cost as one HTML page.", options,
          write_report};
}

}  // namespace lifc::cli
