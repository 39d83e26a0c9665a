#include "compiler/cli/command.h"
#include "compiler/cli/decoding.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/verification.h"

namespace lifc::cli {
namespace {

Result print_verdict(const Arguments& arguments) {
  const std::string& path = arguments.operand("a compiled directory");
  const CompiledDirectory compiled(as_compiled_directory(path).value_or(path));
  return verify_directory(arguments, compiled, compiled.model(),
                          {.device = arguments.text("device"), .explain = arguments.has("explain")})
      .result;
}

}  // namespace

Command verify_command() {
  OptionGroup checking = checking_options();
  checking.options.insert(
      checking.options.end(),
      {{"explain", "", "show where the loss comes from, by layer and by cause"},
       {"sample", "K",
        "explain, and trace this sample (from 0) rather than the first that changes"}});
  return {"verify",
          "DIR --input DATA [--labels FILE] [--device NAME]",
          "Measure what fixed point loses, and check the engine and a device bit for bit.",
          {data_options({"input", "DATA", "the samples: npy, npz, IDX, CSV, HDF5, or events"}),
           checking, decoding_options()},
          print_verdict};
}

}  // namespace lifc::cli
