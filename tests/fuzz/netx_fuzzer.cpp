#include <fuzzer/FuzzedDataProvider.h>

#include "models/netx/program.h"
#include "runtime/base/error.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"

namespace {

using lifc::hdf5::Object;

Object number(const char* name, double value) { return lifc::hdf5::numbers(name, {}, {value}); }

Object ones(const char* name, const std::vector<std::size_t>& shape) {
  Object array = lifc::hdf5::numbers(name, shape, {});
  array.numbers.assign(array.size(), 1);
  return array;
}

Object layer(const char* name, const char* type, const std::vector<double>& shape,
             const char* neuron, std::vector<Object> fields) {
  fields.push_back(lifc::hdf5::text("type", type));
  fields.push_back(lifc::hdf5::numbers("shape", {shape.size()}, shape));
  fields.push_back(number("bias", 2));
  fields.push_back(
      lifc::hdf5::group("neuron", {lifc::hdf5::text("type", neuron), number("iDecay", 9),
                                   number("vDecay", 9), number("vThMant", 1)}));
  return lifc::hdf5::group(name, std::move(fields));
}

/// Has every field that the reader knows.
Object sound_file() {
  return lifc::hdf5::group(
      "", {lifc::hdf5::group(
              "layer",
              {layer("0", "input", {2, 3, 3}, "SDNN", {number("weight", 8)}),
               layer("1", "conv", {2, 2, 2}, "SDNN",
                     {ones("weight", {2, 2, 2, 2}), ones("stride", {2}), ones("dilation", {2}),
                      number("padding", 0), number("groups", 1), ones("delay", {2})}),
               layer("2", "flatten", {8}, "CUBA", {}),
               layer("3", "dense_rec", {3}, "CUBA",
                     {ones("weight", {3, 8}), ones("weight_rec", {3, 3}), ones("delay_rec", {3})}),
               layer("4", "dense", {2}, "CUBA",
                     {ones("weight", {2, 3}), ones("delay", {2, 3}), ones("lifc_gain", {2})})})});
}

void damage(Object& root, FuzzedDataProvider& bytes) {
  Object* parent = &root;
  const auto any = [&](std::size_t count) {
    return bytes.ConsumeIntegralInRange<std::size_t>(0, count - 1);
  };
  while (!parent->children.empty()) {
    const std::size_t k = any(parent->children.size());
    Object& field = parent->children[k];
    if (any(16) == 15) {
      parent->children.erase(parent->children.begin() + static_cast<std::ptrdiff_t>(k));
      return;
    }
    parent = &field;
  }
  Object& field = *parent;
  if (const std::size_t how = any(4); how == 0) {
    field =
        lifc::hdf5::text(field.name, bytes.PickValueInArray({"input", "conv", "dense", "dense_rec",
                                                             "flatten", "CUBA", "SDNN", ""}));
  } else if (how == 1 || field.numbers.empty()) {
    std::vector<std::size_t> shape(any(6));
    for (std::size_t& extent : shape) extent = any(5);
    field = ones(field.name.c_str(), shape);
  } else {
    field.numbers[any(field.numbers.size())] =
        how == 2 ? bytes.ConsumeIntegral<std::int8_t>() : bytes.ConsumeFloatingPoint<double>();
  }
}

}  // namespace

/// The input says how to damage a sound file, since libhdf5 has its own target. Whatever is read
/// must be a valid program, and run.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider bytes(data, size);
  Object root = sound_file();
  for (int k = 0; k < 8 && bytes.remaining_bytes() > 0; ++k) damage(root, bytes);
  lifc::netx::Chain chain;
  try {
    chain = lifc::netx::parse_chain(root);
  } catch (const lifc::Error&) {
    return 0;
  }
  const lifc::Program program = lifc::netx::to_program(chain, 3);
  lifc::validate(program);
  auto input = lifc::Samples<std::int32_t>::zeros(1, 3, program.input_size());
  std::ranges::fill(input.values, 1);
  if (program.input_size() < 10'000)
    lifc::run_reference(program, input, lifc::record_everything(program.populations.size()));
  return 0;
}
