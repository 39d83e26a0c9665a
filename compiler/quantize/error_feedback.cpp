#include "compiler/quantize/error_feedback.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/base/interrupt.h"
#include "runtime/base/parallel.h"

namespace lifc {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXf;

/// Errors are shared within blocks of this many inputs, which bounds the cubic cost.
constexpr std::size_t block_columns = 1024;
constexpr std::size_t kernel_block_columns = 400;
constexpr std::size_t most_patches = 16384;
constexpr std::size_t most_sparse_rows = 1024;
constexpr double most_sparse_operations = 1e10;

/// One input of a group of neurons that share their inputs.
struct Column {
  RoundingJob* job = nullptr;
  /// Where its weight for the group's first neuron is stored, and the distance to the next one's.
  std::size_t first_weight = 0;
  std::size_t weight_stride = 0;
};

struct Block {
  std::vector<Column> columns;
  std::size_t neurons = 0;
  /// [feature rows][columns].
  Matrix exact;
  Matrix seen;

  void resize(std::size_t rows) {
    exact.setZero(static_cast<Index>(rows), std::ssize(columns));
    seen = exact;
  }

  void set(std::size_t row, std::size_t column, std::size_t feature_row, std::size_t source) {
    const RoundingJob& job = *columns[column].job;
    const std::size_t at = feature_row * job.unit.size() + source;
    const auto unit = static_cast<float>(job.unit[source]);
    exact(static_cast<Index>(row), static_cast<Index>(column)) = unit * job.traces->exact[at];
    seen(static_cast<Index>(row), static_cast<Index>(column)) = unit * job.traces->seen[at];
  }

  double& weight(Index neuron, std::size_t column) {
    const Column& c = columns[column];
    return stored_values(
        c.job->weights)[c.first_weight + static_cast<std::size_t>(neuron) * c.weight_stride];
  }
};

void round_block(Block& block) {
  throw_if_interrupted();
  const Index size = std::ssize(block.columns);
  const auto neurons = static_cast<Index>(block.neurons);
  // The loudest inputs go last in the factorisation, and so are rounded first.
  const Eigen::VectorXf energy = block.seen.colwise().squaredNorm();
  if (!(energy.mean() > 0) || !std::isfinite(energy.mean())) return;
  std::vector<Index> order(block.columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index column) { return energy[column]; });
  const float normal = 1 / std::sqrt(energy.mean());
  const Matrix seen = normal * block.seen(Eigen::all, order);
  const Matrix drift = normal * (block.exact - block.seen)(Eigen::all, order);
  Matrix weights(neurons, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < neurons; ++i)
      weights(i, j) = static_cast<float>(block.weight(i, order[j]));
  }

  // Few rows for many inputs say little of their covariance, so they are trusted less.
  const float damping =
      std::max(0.01F, 0.1F * static_cast<float>(size) / static_cast<float>(seen.rows()));
  Matrix covariance = damping * Matrix::Identity(size, size);
  covariance.selfadjointView<Eigen::Lower>().rankUpdate(seen.transpose());
  const Eigen::LLT<Matrix> factor(covariance);
  if (factor.info() != Eigen::Success) return;
  if (!drift.isZero(0)) {
    const Matrix missing = drift * weights.transpose();
    const Matrix pull = seen.transpose() * missing;
    weights += factor.solve(pull).transpose();
  }

  // With covariance L L', the error is the sum over j of (sum over k >= j of L[k][j] e[k])^2.
  const Matrix& lower = factor.matrixLLT();
  Matrix errors(neurons, size);
  for (Index j = size - 1; j >= 0; --j) {
    const Index later = size - 1 - j;
    const Eigen::VectorXf push = errors.rightCols(later) * lower.col(j).tail(later);
    const RoundingJob& job = *block.columns[order[j]].job;
    for (Index i = 0; i < neurons; ++i) {
      const double rounded =
          std::clamp<double>(std::rint(weights(i, j) + push[i] / lower(j, j)), job.min, job.max);
      errors(i, j) = weights(i, j) - static_cast<float>(rounded);
      block.weight(i, order[j]) = rounded;
    }
  }
}

/// Rounds neurons whose inputs are source neurons, one for each column.
void round_columns(const std::vector<Column>& columns, const std::vector<std::size_t>& sources,
                   std::size_t neurons, std::size_t rows, std::size_t threads) {
  const std::size_t blocks = (columns.size() + block_columns - 1) / block_columns;
  parallel_tasks(blocks, threads, [&](std::size_t b) {
    const std::size_t first = b * columns.size() / blocks;
    Block block{{columns.data() + first, columns.data() + (b + 1) * columns.size() / blocks},
                neurons};
    block.resize(rows);
    const std::size_t stride = columns[0].job->traces->rows / rows;
    for (std::size_t row = 0; row < rows; ++row) {
      // Rows take a sample's steps in turn, so a fixed stride could meet only its first step.
      const std::size_t taken = row * stride + row % stride;
      for (std::size_t c = 0; c < block.columns.size(); ++c)
        block.set(row, c, taken, sources[first + c]);
    }
    round_block(block);
  });
}

/// Each neuron has inputs of its own, so each is a problem of its own.
void round_sparse(const std::vector<RoundingJob*>& jobs, std::size_t threads) {
  if (jobs.empty()) return;
  const std::size_t neurons = target_count(jobs[0]->weights);
  double synapses = 1;
  for (const RoundingJob* job : jobs)
    synapses += static_cast<double>(stored_values(job->weights).size());
  const double fan_in = std::min<double>(synapses / static_cast<double>(neurons), block_columns);
  const auto affordable =
      static_cast<std::size_t>(most_sparse_operations / (synapses * (fan_in + 100)));
  const std::size_t rows = std::min({jobs[0]->traces->rows, affordable, most_sparse_rows});
  if (rows < std::min<std::size_t>(jobs[0]->traces->rows, 64)) return;
  parallel_tasks(neurons, threads, [&](std::size_t i) {
    std::vector<Column> columns;
    std::vector<std::size_t> sources;
    for (RoundingJob* job : jobs) {
      const auto& sparse = std::get<SparseWeights<double>>(job->weights);
      for (std::size_t k = sparse.row_starts[i]; k < sparse.row_starts[i + 1]; ++k) {
        columns.push_back({job, k, 0});
        sources.push_back(sparse.columns[k]);
      }
    }
    round_columns(columns, sources, 1, rows, 1);
  });
}

/// A kernel's rows are the patches that it is applied to.
void round_convolution(RoundingJob& job, std::size_t threads) {
  const ConvGeometry g = std::get<ConvWeights<double>>(job.weights).geometry;
  const std::size_t positions = g.rows.output * g.columns.output;
  const std::size_t size = g.kernel_size();
  const std::size_t blocks = (size + kernel_block_columns - 1) / kernel_block_columns;
  const std::size_t patches =
      std::min(job.traces->rows * positions, size <= 256 ? most_patches : most_patches / 4);
  const std::size_t taps = g.rows.kernel * g.columns.kernel;
  const std::size_t outputs = g.out_channels / g.groups;
  struct Patch {
    std::size_t feature_row;
    std::size_t row;
    std::size_t column;
  };
  std::vector<Patch> chosen;
  for (std::size_t patch = 0; patch < patches; ++patch) {
    // A large prime visits every position, whatever the stride between patches.
    const std::size_t position = patch * 1'000'003 % positions;
    chosen.push_back({patch * job.traces->rows / patches, position / g.columns.output,
                      position % g.columns.output});
  }
  parallel_tasks(g.groups * blocks, threads, [&](std::size_t task) {
    const std::size_t group = task / blocks;
    const std::size_t first = task % blocks * size / blocks;
    Block block{.neurons = outputs};
    for (std::size_t k = first; k < (task % blocks + 1) * size / blocks; ++k)
      block.columns.push_back({&job, group * outputs * size + k, size});
    block.resize(patches);
    for (std::size_t c = 0, k = first; c < block.columns.size(); ++c, ++k) {
      const std::size_t channel = group * (g.in_channels / g.groups) + k / taps;
      const std::size_t row_tap = k % taps / g.columns.kernel;
      const std::size_t column_tap = k % g.columns.kernel;
      for (std::size_t patch = 0; patch < patches; ++patch) {
        const std::size_t y = g.rows.position(chosen[patch].row, row_tap);
        const std::size_t x = g.columns.position(chosen[patch].column, column_tap);
        if (y < g.rows.input && x < g.columns.input)
          block.set(patch, c, chosen[patch].feature_row,
                    (channel * g.rows.input + y) * g.columns.input + x);
      }
    }
    round_block(block);
  });
}

}  // namespace

void round_with_feedback(std::vector<RoundingJob>& jobs, std::size_t threads) {
  // Eigen orders its sums by the size of the caches, and the result must not depend on the machine.
  Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 2 << 20);
  std::vector<Column> columns;
  std::vector<std::size_t> sources;
  std::vector<RoundingJob*> sparse;
  for (RoundingJob& job : jobs) {
    if (const auto* dense = std::get_if<DenseWeights<double>>(&job.weights)) {
      for (std::size_t j = 0; j < dense->sources; ++j) {
        columns.push_back({&job, j, dense->sources});
        sources.push_back(j);
      }
    } else if (std::holds_alternative<SparseWeights<double>>(job.weights)) {
      sparse.push_back(&job);
    } else {
      round_convolution(job, threads);
    }
  }
  round_sparse(sparse, threads);
  if (columns.empty()) return;
  round_columns(columns, sources, target_count(columns[0].job->weights),
                columns[0].job->traces->rows, threads);
}

}  // namespace lifc
