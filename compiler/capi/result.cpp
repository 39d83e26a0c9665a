#include "compiler/capi/handles.h"

lifc_result::lifc_result(lifc::api::Result from)
    : result(std::move(from)),
      output{result.output.data(), LIFC_FLOAT32, result.output_shape.size(),
             result.output_shape.data()} {
  result.json.set("warnings", lifc::Json::messages(result.warnings));
  json = result.json.text(lifc::capi::spelling());
  result.text = spelled(result.text, lifc::capi::spelling());
}

const char* lifc_result_json(const lifc_result* result) {
  return result != nullptr ? result->json.c_str() : nullptr;
}

const char* lifc_result_text(const lifc_result* result) {
  return result != nullptr ? result->result.text.c_str() : nullptr;
}

const lifc_array* lifc_result_output(const lifc_result* result) {
  return result != nullptr && result->output.rank > 0 ? &result->output : nullptr;
}

void lifc_result_free(lifc_result* result) { delete result; }
