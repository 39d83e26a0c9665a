#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "models/netx/layers.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/file.h"
#include "runtime/hdf5/signature.h"
#include "runtime/program/checks.h"

namespace lifc::netx {
namespace {

using hdf5::Kind;
using hdf5::Object;
using Integers = std::vector<std::int32_t>;
using Sizes = std::vector<std::size_t>;

constexpr const char* export_again = "export the network again, with lava-dl's export_hdf5";

class LayerReader {
 public:
  LayerReader(const Object& group, Sizes source, std::vector<std::string>& warnings)
      : group_(group), source_(std::move(source)), warnings_(warnings) {
    layer_.name = "layer/" + group.name;
  }

  /// Returns the layer, and leaves in `source` what it reads.
  Layer read(bool is_first, Sizes& source) && {
    layer_.type = text("type");
    const std::vector<std::string> known{"input", "dense", "dense_rec", "conv", "flatten"};
    if (std::ranges::count(known, layer_.type) == 0) {
      fail("type", fmt::format("is {}, which lifc cannot run", quote(layer_.type)),
           "use the layers input, dense, dense_rec, conv and flatten; a strided conv can pool");
    }
    layer_.shape = sizes("shape", 1, limits::neurons);
    layer_.size = limits::product(layer_.shape, limits::neurons).value_or(0);
    if (layer_.shape.empty() || layer_.shape.size() > 3 || layer_.size == 0)
      fail("shape", fmt::format("is {}, not that of a layer", shape_text(layer_.shape)));
    if (layer_.type == "input") {
      if (!is_first) fail("type", "is 'input', but the layer is not the first");
      read_input();
    } else if (layer_.type == "flatten") {
      if (is_first) source_ = layer_.shape;
      if (source_size() != layer_.size)
        fail("shape", fmt::format("holds {} values, not {}", layer_.size, source_size()));
    } else {
      layer_.type == "conv" ? read_convolution() : read_dense();
      if (layer_.type == "conv" || find("neuron") != nullptr) {
        read_neuron();
      } else {
        layer_.neuron.emplace();
      }
      read_bias();
      for (auto [field, values] :
           {std::pair{"lifc_gain", &layer_.gain}, std::pair{"lifc_offset", &layer_.offset}}) {
        if (find(field) == nullptr) continue;
        *values = numbers(field);
        if (values->size() != layer_.size) fail(field, "does not have a value for each neuron");
      }
    }
    source = source_;
    return std::move(layer_);
  }

 private:
  [[noreturn]] void fail(std::string_view field, std::string_view fault,
                         const char* remedy = export_again) const {
    throw Error(fmt::format("{} of {} {}", quote(field), quote(layer_.name), fault), remedy);
  }

  void warn(std::string_view field, std::string_view remark) const {
    warnings_.push_back(fmt::format("{} of {} {}", quote(field), quote(layer_.name), remark));
  }

  /// A dataset without values counts as absent.
  const Object* find(std::string_view field) const {
    const Object* found = &group_;
    if (field.starts_with("neuron/")) found = found->child("neuron");
    if (found != nullptr) found = found->child(field.substr(field.find('/') + 1));
    return found != nullptr && (found->kind == Kind::group || !found->numbers.empty() ||
                                !found->strings.empty())
               ? found
               : nullptr;
  }

  const Object& require(std::string_view field, Kind kind) const {
    const Object* found = find(field);
    if (found == nullptr) fail(field, "is missing");
    if (found->kind != kind) fail(field, kind == Kind::strings ? "is not text" : "is not numbers");
    return *found;
  }

  std::string text(std::string_view field) const {
    const std::vector<std::string>& values = require(field, Kind::strings).strings;
    if (values.size() != 1) fail(field, "is not one text");
    return values[0];
  }

  const std::vector<double>& numbers(std::string_view field) const {
    const std::vector<double>& values = require(field, Kind::numbers).numbers;
    for (const double value : values) {
      if (!std::isfinite(value)) fail(field, fmt::format("holds {}", value));
    }
    return values;
  }

  Integers integers(std::string_view field, double least, double most) const {
    Integers whole;
    bool is_cut = false;
    for (const double value : numbers(field)) {
      if (std::trunc(value) < least || std::trunc(value) > most)
        fail(field, fmt::format("holds {}, outside {} to {}", value, least, most));
      is_cut = is_cut || std::trunc(value) != value;
      whole.push_back(static_cast<std::int32_t>(value));
    }
    if (is_cut) warn(field, "has fractions, which lifc cuts off as NetX does");
    return whole;
  }

  std::int32_t integer(std::string_view field, double least, double most) const {
    const Integers values = integers(field, least, most);
    if (std::ranges::min(values) != std::ranges::max(values))
      fail(field, "differs among the neurons, which share it on the chip");
    return values[0];
  }

  bool is_set(std::string_view field) const {
    return find(field) != nullptr && std::ranges::any_of(numbers(field), std::identity());
  }

  Sizes sizes(std::string_view field, double least, double most) const {
    const Integers values = integers(field, least, most);
    return {values.begin(), values.end()};
  }

  std::size_t source_size() const { return limits::product(source_, limits::neurons).value_or(0); }

  std::vector<std::int16_t> weights(std::string_view field) const {
    const Integers values = integers(field, -32767, 32767);
    return {values.begin(), values.end()};
  }

  void read_input() {
    source_ = layer_.shape;
    if (find("neuron") == nullptr) return;
    read_neuron();
    if (find("weight") != nullptr) {
      layer_.input_weight = numbers("weight")[0];
      if (numbers("weight").size() != 1 || layer_.input_weight < 1e-6 || layer_.input_weight > 1e9)
        fail("weight", "is not one positive number");
    }
    if (find("bias") != nullptr) layer_.bias.assign(layer_.size, integer("bias", -32767, 32767));
  }

  void read_neuron() {
    Neuron& neuron = layer_.neuron.emplace();
    const std::string type = text("neuron/type");
    if (type == "CUBA" || type == "LOIHI") {
      neuron.current_decay = integer("neuron/iDecay", 0, whole_decay);
      neuron.voltage_decay = integer("neuron/vDecay", 0, whole_decay);
      constexpr const char* plain = "train the layer without it";
      if (find("neuron/refDelay") != nullptr && integer("neuron/refDelay", 0, 1e6) > 1)
        fail("neuron/refDelay", "asks for a refractory period, which NetX would ignore", plain);
      if (is_set("neuron/gradedSpike"))
        fail("neuron/gradedSpike", "asks for graded spikes, which NetX would ignore", plain);
    } else if (type == "SDNN") {
      const Object* output = group_.child("neuron")->child("sigma_output");
      neuron.kind = output != nullptr ? Neuron::Kind::sigma : Neuron::Kind::sigma_delta;
      read_activation(neuron);
    } else {
      fail("neuron/type", fmt::format("is {}, which lifc cannot run", quote(type)),
           "use CUBA or sigma-delta neurons");
    }
    neuron.threshold = neuron.kind == Neuron::Kind::sigma
                           ? 0
                           : integer("neuron/vThMant", 0, 4 * readout_threshold - 1);
    for (const char* field : {"neuron/wgtExp", "neuron/weight_exp", "weight_exp"}) {
      if (is_set(field)) warn(field, "is ignored, as by NetX: the weights are taken as they are");
    }
  }

  void read_activation(Neuron& neuron) const {
    neuron.rectifies = neuron.kind == Neuron::Kind::sigma_delta && layer_.type != "input";
    if (!neuron.rectifies || find("neuron/activation") == nullptr) return;
    const std::string activation = text("neuron/activation");
    if (activation == "relu") return;
    if (activation != "identity" && activation != "linear" && activation != "unit") {
      fail("neuron/activation", fmt::format("is {}, which the chip lacks", quote(activation)),
           "train with ReLU");
    }
    neuron.rectifies = false;
    warn("neuron/activation", "is followed; NetX differs, and applies ReLU");
  }

  void read_bias() {
    if (find("bias") == nullptr) return;
    const bool is_cuba = layer_.neuron->kind == Neuron::Kind::cuba;
    const Integers values = is_cuba ? integers("bias", -8192, 8191) : integers("bias", -2000, 2000);
    const std::size_t channels = layer_.type == "conv" ? layer_.shape[0] : layer_.size;
    if (values.size() != 1 && values.size() != channels && values.size() != layer_.size)
      fail("bias", fmt::format("has {} values, not {}", values.size(), channels));
    for (std::size_t i = 0; i < layer_.size; ++i)
      layer_.bias.push_back(values[i / (layer_.size / values.size())]);
    if (layer_.neuron->kind == Neuron::Kind::sigma && is_set("bias"))
      warn("bias", "is added to the sum; NetX differs");
  }

  /// `targets` and `sources` count neurons or channels, and each pair has `run` weights.
  Integers delays(std::string_view field, std::size_t targets, std::size_t sources,
                  std::size_t run = 1) const {
    if (!is_set(field)) return {};
    Integers values = integers(field, 0, limits::steps);
    if (std::ranges::max(values) > most_delay)
      warn(field, fmt::format("is followed; NetX differs, and clips it to {}", most_delay));
    if (values.size() == 1) return values;
    const Sizes& shape = find(field)->shape;
    const bool is_matrix = shape == Sizes{targets, sources};
    const bool is_vector = std::ranges::max(shape) == values.size();
    if (!is_matrix && !(is_vector && (values.size() == targets || values.size() == sources))) {
      fail(field, fmt::format("has shape {}, which fits neither {} outputs nor {} inputs",
                              shape_text(shape), targets, sources));
    }
    Integers each(targets * sources * run);
    for (std::size_t k = 0; k < each.size(); ++k) {
      const std::size_t pair = k / run;
      each[k] = values[is_matrix                  ? pair
                       : values.size() == targets ? pair / sources
                                                  : pair % sources];
    }
    return each;
  }

  Synapses matrix(std::string_view field, std::string_view delay, std::size_t sources) const {
    const Sizes& shape = require(field, Kind::numbers).shape;
    std::vector<std::int16_t> values = weights(field);
    if (values.size() != layer_.size * sources || (layer_.size > 1 && shape[0] != layer_.size)) {
      fail(field, fmt::format("has shape {}, but the layer has {} outputs and {} inputs",
                              shape_text(shape), layer_.size, sources));
    }
    return {DenseWeights<std::int16_t>{layer_.size, sources, std::move(values)},
            delays(delay, layer_.size, sources)};
  }

  void read_dense() {
    if (source_.empty())
      source_ = {std::max<std::size_t>(numbers("weight").size() / layer_.size, 1)};
    layer_.forward = matrix("weight", "delay", source_size());
    if (layer_.type == "dense_rec") {
      layer_.recurrent = matrix("weight_rec", "delay_rec", layer_.size);
      for (const char* field : {"delay", "delay_rec"}) {
        if (is_set(field)) warn(field, "delays its own matrix; NetX differs");
      }
    }
    if (const std::string fault = corruption(layer_); !fault.empty())
      warn("weight", "is taken as it is; NetX differs, and " + fault);
  }

  void read_convolution() {
    if (source_.size() != 3)
      fail("type", "is 'conv', but no layer before it has a shape of channels, rows and columns");
    Sizes kernel = require("weight", Kind::numbers).shape;
    if (kernel.size() == 5 && kernel[4] == 1) kernel.pop_back();
    const auto groups = find("groups") != nullptr ? sizes("groups", 1, limits::neurons)[0] : 1;
    if (kernel.size() != 4 || kernel[1] * groups != source_[0] || kernel[0] % groups != 0) {
      fail("weight", fmt::format("has shape {}, which does not fit {} input channels in {}",
                                 shape_text(kernel), source_[0], counted(groups, "group")));
    }
    const auto axis = [&](std::size_t k) {
      const auto setting = [&](const char* field, std::size_t least) {
        const Sizes both = find(field) != nullptr ? sizes(field, least, 65535) : Sizes{least};
        return both[std::min(k, both.size() - 1)];
      };
      ConvAxis one{source_[1 + k],         0,
                   kernel[2 + k],          setting("stride", 1),
                   setting("dilation", 1), setting("padding", 0)};
      const std::size_t length = one.input + 2 * one.padding;
      const std::size_t extent = (one.kernel - 1) * one.dilation + 1;
      one.output = extent > length ? 0 : (length - extent) / one.stride + 1;
      return one;
    };
    const ConvGeometry g{source_[0], kernel[0], groups, axis(0), axis(1)};
    if (const Sizes given{g.out_channels, g.rows.output, g.columns.output}; given != layer_.shape) {
      fail("shape", fmt::format("is {}, but the convolution gives {}", shape_text(layer_.shape),
                                shape_text(given)));
    }
    layer_.forward = {ConvWeights<std::int16_t>{g, weights("weight")},
                      delays("delay", kernel[0], kernel[1], kernel[2] * kernel[3])};
    if (is_set("delay")) warn("delay", "is followed; NetX differs, and ignores it");
  }

  const Object& group_;
  Sizes source_;
  std::vector<std::string>& warnings_;
  Layer layer_;
};

/// Reads the values of every dataset under `object`.
void fill(const hdf5::File& file, Object& object) {
  for (Object& child : object.children) fill(file, child);
  if (object.kind == Kind::numbers) object.numbers = file.read_numbers(object);
  if (object.kind == Kind::strings) object.strings = file.read_strings(object);
}

}  // namespace

std::string corruption(const Layer& layer) {
  Range all;
  bool has_odd = false;
  for (const auto* synapses : {&layer.forward, &layer.recurrent}) {
    if (!*synapses) continue;
    const std::vector<std::int16_t>& weights = stored_values((*synapses)->weights);
    if (std::ranges::max(weights) <= 0) return "may corrupt a matrix without a positive weight";
    for (const int weight : weights) {
      all.include(weight);
      has_odd = has_odd || weight % 2 != 0;
    }
  }
  if (all.low == 0) return all.high > 255 ? "zeroes weights above 255" : "";
  if (all.low < -256 || all.high > 254) return "clips weights to -256 to 254";
  return has_odd && (all.low < -128 || all.high > 127)
             ? "takes nine bits for odd weights beyond 127, which no chip has"
             : "";
}

Chain parse_chain(const Object& root) {
  const Object* layers = root.child("layer");
  if (layers == nullptr || layers->children.empty())
    throw Error("the group 'layer' holds no layer", export_again);
  Chain chain;
  Sizes shape;
  std::size_t neurons = 0;
  for (std::size_t k = 0; k < layers->children.size(); ++k) {
    const Object* group = layers->child(std::to_string(k));
    if (group == nullptr || group->kind != Kind::group) {
      throw Error(fmt::format("'layer/{}' is missing among {}", k,
                              counted(layers->children.size(), "layer")),
                  "number the layers from 0, without gaps");
    }
    Sizes source;
    const Layer& layer =
        chain.layers.emplace_back(LayerReader(*group, shape, chain.warnings).read(k == 0, source));
    if (k == 0) chain.input_shape = source;
    shape = layer.shape;
    if ((neurons += layer.size) > limits::neurons) {
      throw Error(fmt::format("with {}, the network has over {} neurons", quote(layer.name),
                              limits::neurons),
                  "use a smaller network");
    }
  }
  if (std::ranges::none_of(chain.layers, [](const Layer& one) { return one.neuron.has_value(); }))
    throw Error("no layer has neurons", export_again);
  return chain;
}

std::optional<Chain> read_chain(const std::filesystem::path& path) {
  require_file(path);
  std::string start(hdf5::signature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start != hdf5::signature) return std::nullopt;
  const hdf5::File file(path);
  if (file.root().child("layer") == nullptr || file.root().child("node") != nullptr)
    return std::nullopt;
  try {
    Object root = hdf5::group("", {*file.root().child("layer")});
    fill(file, root);
    return parse_chain(root);
  } catch (const Error& error) {
    const std::string message = error.what();
    if (message.find(file_label(path)) != std::string::npos) throw;
    throw Error(file_label(path) + ": " + message, error.help());
  }
}

}  // namespace lifc::netx
