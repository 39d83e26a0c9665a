#include "models/simulate/synapses.h"

#include <Eigen/Core>

#include <array>

#include "runtime/program/transpose.h"

namespace lifc {
namespace {

using Vector = Eigen::Map<Eigen::VectorXf>;
using ConstVector = Eigen::Map<const Eigen::VectorXf>;

Eigen::Index index(std::size_t value) { return static_cast<Eigen::Index>(value); }

ConvWeights<float> outputs_innermost(const ConvWeights<float>& conv) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t outputs = g.out_channels / g.groups;
  ConvWeights<float> result = conv;
  for (std::size_t channel = 0; channel < g.out_channels; ++channel) {
    for (std::size_t k = 0; k < g.kernel_size(); ++k) {
      result.values[(channel / outputs * g.kernel_size() + k) * outputs + channel % outputs] =
          conv.values[channel * g.kernel_size() + k];
    }
  }
  return result;
}

void add_dense(const DenseWeights<float>& by_source, std::span<const float> messages,
               std::span<float> drive) {
  Vector sum(drive.data(), index(drive.size()));
  const auto row = [&](std::size_t source) {
    return messages[source] * ConstVector(&by_source.values[source * drive.size()], sum.size());
  };
  // Four rows at a time keep the sum in registers; they are still added in order.
  std::array<std::size_t, 4> active{};
  std::size_t waiting = 0;
  for (std::size_t source = 0; source < messages.size(); ++source) {
    active[waiting] = source;
    waiting += messages[source] != 0 ? 1 : 0;
    if (waiting < active.size()) continue;
    sum = sum + row(active[0]) + row(active[1]) + row(active[2]) + row(active[3]);
    waiting = 0;
  }
  for (std::size_t k = 0; k < waiting; ++k) sum += row(active[k]);
}

void add_sparse(const SparseWeights<float>& by_source, std::span<const float> messages,
                std::span<float> drive) {
  for (std::size_t source = 0; source < messages.size(); ++source) {
    if (messages[source] == 0) continue;
    for (std::size_t k = by_source.row_starts[source]; k < by_source.row_starts[source + 1]; ++k) {
      drive[by_source.columns[k]] += messages[source] * by_source.values[k];
    }
  }
}

/// Calls visit(tap, output) for each tap through which an input position reaches an output.
template <class Visit>
void for_each_reach(const ConvAxis& axis, std::size_t position, Visit visit) {
  const std::size_t padded = position + axis.padding;
  for (std::size_t tap = 0; tap < axis.kernel && tap * axis.dilation <= padded; ++tap) {
    const std::size_t distance = padded - tap * axis.dilation;
    if (axis.stride > 1 && distance % axis.stride != 0) continue;
    const std::size_t output = axis.stride > 1 ? distance / axis.stride : distance;
    if (output < axis.output) visit(tap, output);
  }
}

void add_conv(const ConvWeights<float>& conv, std::span<const float> messages,
              std::span<float> drive, std::vector<float>& sums) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t outputs = g.out_channels / g.groups;
  sums.assign(drive.size(), 0.0F);  // [position][channel]
  const float* message = messages.data();
  for (std::size_t channel = 0; channel < g.in_channels; ++channel) {
    float* group = &sums[channel / (g.in_channels / g.groups) * outputs];
    for (std::size_t y = 0; y < g.rows.input; ++y) {
      for (std::size_t x = 0; x < g.columns.input; ++x, ++message) {
        if (*message == 0) continue;
        for_each_reach(g.rows, y, [&](std::size_t i, std::size_t row) {
          for_each_reach(g.columns, x, [&](std::size_t j, std::size_t column) {
            const std::size_t tap = (channel * g.rows.kernel + i) * g.columns.kernel + j;
            Vector(group + (row * g.columns.output + column) * g.out_channels, index(outputs)) +=
                *message * ConstVector(&conv.values[tap * outputs], index(outputs));
          });
        });
      }
    }
  }
  const Eigen::Index channels = index(g.out_channels);
  const Eigen::Index positions = index(drive.size()) / channels;
  Eigen::Map<Eigen::MatrixXf>(drive.data(), positions, channels) +=
      Eigen::Map<const Eigen::MatrixXf>(sums.data(), channels, positions).transpose();
}

}  // namespace

FloatSynapses::FloatSynapses(const Weights<float>& weights) {
  if (const auto* dense = std::get_if<DenseWeights<float>>(&weights)) {
    by_source_ = transpose(*dense);
  } else if (const auto* sparse = std::get_if<SparseWeights<float>>(&weights)) {
    by_source_ = transpose(*sparse);
  } else {
    by_source_ = outputs_innermost(std::get<ConvWeights<float>>(weights));
  }
}

void FloatSynapses::add_to(std::span<float> drive, std::span<const float> messages,
                           std::vector<float>& scratch) const {
  if (const auto* dense = std::get_if<DenseWeights<float>>(&by_source_)) {
    add_dense(*dense, messages, drive);
  } else if (const auto* sparse = std::get_if<SparseWeights<float>>(&by_source_)) {
    add_sparse(*sparse, messages, drive);
  } else {
    add_conv(std::get<ConvWeights<float>>(by_source_), messages, drive, scratch);
  }
}

}  // namespace lifc
