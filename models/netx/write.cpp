#include "models/netx/layers.h"
#include "runtime/base/error.h"
#include "runtime/hdf5/file.h"

namespace lifc::netx {
namespace {

using hdf5::NumberType;
using hdf5::Object;
using Sizes = std::vector<std::size_t>;

constexpr const char* writer_mark = "netx_writer";

template <class T>
Object array(const char* name, const Sizes& shape, const std::vector<T>& values,
             NumberType type = NumberType::float32) {
  return hdf5::numbers(name, shape, {values.begin(), values.end()}, type);
}

Object sizes(const char* name, const Sizes& values) {
  return array(name, {values.size()}, values, NumberType::int64);
}

Object scalar(const char* name, double value, NumberType type = NumberType::int64) {
  return hdf5::numbers(name, {}, {value}, type);
}

Object neuron_group(const Neuron& neuron) {
  Object group = hdf5::group("neuron", {scalar("vThMant", neuron.threshold)});
  std::vector<Object>& fields = group.children;
  if (neuron.kind == Neuron::Kind::cuba) {
    fields.insert(fields.end(), {hdf5::text("type", "CUBA"), scalar("iDecay", neuron.current_decay),
                                 scalar("vDecay", neuron.voltage_decay), scalar("refDelay", 1),
                                 scalar("gradedSpike", 0, NumberType::boolean)});
  } else {
    fields.insert(fields.end(), {hdf5::text("type", "SDNN"), hdf5::text("activation", "relu")});
  }
  if (neuron.kind == Neuron::Kind::sigma)
    fields.push_back(scalar("sigma_output", 1, NumberType::boolean));
  return group;
}

Object layer_group(const Layer& layer, std::size_t number) {
  Object group = hdf5::group(std::to_string(number),
                             {hdf5::text("type", layer.type), sizes("shape", layer.shape)});
  std::vector<Object>& fields = group.children;
  if (!layer.neuron) return group;
  fields.push_back(neuron_group(*layer.neuron));
  if (!layer.forward) {
    fields.push_back(scalar("weight", layer.input_weight, NumberType::float64));
    fields.push_back(scalar("bias", layer.bias.empty() ? 0 : layer.bias[0], NumberType::float64));
    return group;
  }
  const Weights<std::int16_t>& weights = layer.forward->weights;
  Sizes shape{layer.size, source_count(weights)};
  if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    shape = {g.out_channels, g.in_channels / g.groups, g.rows.kernel, g.columns.kernel};
    fields.insert(fields.end(), {sizes("stride", {g.rows.stride, g.columns.stride}),
                                 sizes("padding", {g.rows.padding, g.columns.padding}),
                                 sizes("dilation", {g.rows.dilation, g.columns.dilation}),
                                 scalar("groups", static_cast<double>(g.groups))});
  }
  fields.push_back(array("weight", shape, stored_values(weights)));
  if (!layer.forward->delays.empty())
    fields.push_back(array("delay", shape, layer.forward->delays));
  if (layer.recurrent) {
    fields.push_back(
        array("weight_rec", {layer.size, layer.size}, stored_values(layer.recurrent->weights)));
  }
  std::vector<std::int32_t> bias;
  for (std::size_t i = 0; i < layer.bias.size(); i += layer.size / shape[0])
    bias.push_back(layer.bias[i]);
  if (!bias.empty()) fields.push_back(array("bias", {bias.size()}, bias));
  if (!layer.gain.empty()) {
    fields.push_back(array("lifc_gain", {layer.size}, layer.gain, NumberType::float64));
    fields.push_back(array("lifc_offset", {layer.size}, layer.offset, NumberType::float64));
  }
  return group;
}

}  // namespace

std::string file_bytes(const Chain& chain) {
  Object layers = hdf5::group("layer");
  for (const Layer& layer : chain.layers)
    layers.children.push_back(layer_group(layer, layers.children.size()));
  Object root = hdf5::group("", {std::move(layers)});
  root.attributes = {hdf5::text(writer_mark, "lifc")};
  return hdf5::file_bytes(root);
}

bool is_written_by_lifc(const std::filesystem::path& path) try {
  return hdf5::File(path).root().attribute(writer_mark) != nullptr;
} catch (const Error&) {
  return false;
}

}  // namespace lifc::netx
