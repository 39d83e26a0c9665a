#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/inputs.h"
#include "compiler/api/verification.h"

namespace lifc::api {
namespace {

Result print_verdict(const Request& request) {
  const Compiled& compiled = request.compiled();
  const Checks checks{.device = request[opt::device],
                      .explain = request.has(opt::explain) || request.has(opt::sample)};
  if (!compiled.has_model() && !checks.explain)
    return verify_directory(request, compiled, nullptr, checks).result;
  const Model model = compiled.model();
  return verify_directory(request, compiled, &model.network, checks).result;
}

}  // namespace

Command verify_command() {
  return {"verify",
          "DIR",
          {opt::input},
          "Measure what fixed point loses, and check the engine and a device bit for bit.",
          {data_options(opt::input),
           checking_options(),
           {"Explaining", {opt::explain, opt::sample, opt::verbose}},
           {"Reading the output", output_choices()},
           decoding_options()},
          print_verdict};
}

}  // namespace lifc::api
