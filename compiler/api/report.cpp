#include "compiler/report/report.h"

#include <fmt/format.h>

#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "compiler/api/measure.h"
#include "compiler/api/verification.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

std::vector<OptionGroup> measuring_options() {
  const Option sample = opt::sample.described(
      "draw this sample's spikes (from 0) rather than the first that changes");
  return {data_options(opt::input.described("the samples; without them nothing is measured")),
          checking_options(),
          {"Drawing", {sample}},
          {"Reading the output", output_choices()},
          decoding_options()};
}

void refuse_measuring_options(const Request& request) {
  for (const OptionGroup& group : measuring_options()) {
    for (const Option& option : group.options) {
      if (!request.has(option) || option == opt::threads) continue;
      throw Error(option() + " needs " + opt::input(),
                  fmt::format("name the samples with {}, or leave the option out", opt::input()));
    }
  }
}

std::string file_name(const std::string& path) {
  return std::filesystem::path(path).filename().string();
}

/// Returns the file that a setting names, without NAME= before it.
std::optional<std::string> data_file(const Setting& given) {
  const auto* text = std::get_if<std::string>(&given.value);
  if (text == nullptr || (given.name != opt::input.name && given.name != opt::labels.name &&
                          given.name != opt::truth.name))
    return std::nullopt;
  std::error_code ignored;
  return std::filesystem::exists(*text, ignored) ? *text : text->substr(text->find('=') + 1);
}

/// A report is passed on, so it names the user's files without their folders.
std::string without_folders(std::string text, const Request& request) {
  for (const Setting& given : request.settings) {
    const std::string whole = quote(data_file(given).value_or(""));
    const std::string brief = quote(file_name(data_file(given).value_or("")));
    for (auto at = text.find(whole); at != std::string::npos;
         at = text.find(whole, at + brief.size()))
      text.replace(at, whole.size(), brief);
  }
  return spelled(text, Spelling::flag);
}

/// Returns the options that decide which samples are read, and how.
std::vector<std::string> data_settings_used(const Request& request) {
  std::vector<std::string> used;
  std::vector<Option> options = data_options(opt::input).options;
  std::ranges::copy(output_choices(), std::back_inserter(options));
  for (const Option& option : options) {
    for (const Setting& given : request.settings) {
      if (given.name != option.name || option == opt::threads) continue;
      std::string& shown = used.emplace_back(spelled(option(), Spelling::flag));
      if (std::holds_alternative<MemoryArray>(given.value)) shown += " (an array)";
      if (const auto* text = std::get_if<std::string>(&given.value))
        shown +=
            " " +
            printable(file_name(data_file(given).value_or("")).empty() ? *text : file_name(*text));
    }
  }
  return used;
}

Verified measure(const Request& request, const Compiled& compiled, const Network* model) {
  Checks checks{request[opt::device], true, true};
  try {
    return verify_directory(request, compiled, model, checks);
  } catch (const UnrunnableTable&) {
    // The changed table is a bad verdict, which deserves its report like any other.
    const std::string device = std::exchange(checks.device, std::nullopt).value_or("");
    Verified verified = verify_directory(request, compiled, model, checks);
    verified.result.warnings.push_back(
        fmt::format("the device {} could not run the changed tables, so it was not checked",
                    quote(device.substr(0, device.find(':')))));
    return verified;
  }
}

Result write_report(const Request& request) {
  if (!request.in_memory) request.require(opt::output);
  const std::optional<std::string> output = request[opt::output];
  if (!request.has(opt::input)) refuse_measuring_options(request);
  const Compiled& compiled = request.compiled();
  std::optional<StagedFile> file;
  if (output) file.emplace(*output);
  const Model model = compiled.has_model() ? compiled.model() : Model();
  report::Findings findings{.file = compiled.file(),
                            .model = compiled.has_model() ? &model.network : nullptr,
                            .model_warnings = model.warnings,
                            .changed_tables = compiled.changed_tables(),
                            .missing_tables = compiled.missing_tables()};
  Result result;
  if (request.has(opt::input)) {
    Verified verified = measure(request, compiled, findings.model);
    result = std::move(verified.result);
    findings.measured = std::move(verified.measurements);
    Result repeated;
    findings.figures =
        measure_program(request, compiled, compiled.has_model() ? &model : nullptr, repeated);
    findings.data_settings = data_settings_used(request);
  } else {
    result.json = {{"samples", 0}};
    add_changed_tables(result, findings.changed_tables);
    result.json.set("passed", result.passed ? Json() : Json(false));
  }
  findings.failed = !result.passed;
  for (const std::string& warning : result.warnings)
    findings.warnings.push_back(without_folders(warning, request));
  result.json.set("output", output);
  result.text = report::render(findings);
  if (file && output) {
    file->write(result.text);
    file->commit();
    result.text = fmt::format("{}\nwrote {}\n", report::headline(findings), quote(*output));
  }
  result.passed = true;
  return result;
}

}  // namespace

Command report_command() {
  std::vector<OptionGroup> options = measuring_options();
  options.push_back({"Output", {opt::output_page}});
  return {"report",
          "DIR",
          {opt::output_page},
          "Write the verdict, the loss, ranges, spikes, cores and cost as one HTML page.",
          options,
          write_report};
}

}  // namespace lifc::api
