// The CPU's baselines are plain OpenMP loops. Its real peers are in bench/compare.
#include <omp.h>

#include <algorithm>
#include <numeric>

#include "bench/harness/stopwatch.hpp"
#include "bench/platforms/plain_walk.hpp"
#include "bench/platforms/platform.hpp"
#include "host/graph/csr.hpp"
#include "kernels/cpu/layer_tile.hpp"

namespace hopvec::bench {
namespace {

constexpr int kRowsPerTask = 64;

template <typename T>
void multiply(CsrView matrix, const SparseProduct& product, MatrixView<const T> x, int threads) {
#pragma omp parallel for num_threads(threads) schedule(dynamic, kRowsPerTask)
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    float* out = product.out.row(row);
    if (!product.accumulate) std::fill_n(out, x.cols, 0.0F);
    for (std::int64_t entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      const T* neighbor = x.row(matrix.indices[entry]);
      const float weight = weight_at(matrix, entry);
      for (std::int64_t col = 0; col < x.cols; ++col) {
        out[col] += weight * kernels::to_float(neighbor[col]);
      }
    }
  }
}

void multiply(const SampledProduct& product, int threads) {
  const CsrView pattern = product.pattern;
#pragma omp parallel for num_threads(threads) schedule(dynamic, kRowsPerTask)
  for (std::int64_t row = 0; row < pattern.rows; ++row) {
    const float* a = product.a.row(row);
    for (std::int64_t entry = pattern.offsets[row]; entry < pattern.offsets[row + 1]; ++entry) {
      const float* b = product.b.row(pattern.indices[entry]);
      float sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::int64_t col = 0; col < product.a.cols; ++col) sum += a[col] * b[col];
      product.out.data[entry] = sum;
    }
  }
}

class CpuPlatform final : public Platform {
 public:
  explicit CpuPlatform(int threads) : threads_(threads > 0 ? threads : omp_get_max_threads()) {}

  Context context(ContextOptions options) override {
    options.threads = threads_;
    return Context(options);
  }

  double seconds(const Run& run) override {
    const Stopwatch watch;
    run();
    return watch.seconds();
  }

  void copy(Span<const float> from, Span<float> to) override {
    // With the kernels' streaming stores. memcpy leaves them out below a size that varies.
    const std::int64_t run = std::gcd(from.size, 1 << 16);
    const MatrixView<float> runs = as_matrix(to, to.size / run, run);
#pragma omp parallel for num_threads(threads_)
    for (std::int64_t row = 0; row < runs.rows; ++row) {
      kernels::cpu::write_tile(as_matrix(from.subspan(row * run, run), 1, run), {row}, runs);
    }
  }

  std::vector<Algorithm<SparseProduct>> sparse_products(CsrView matrix) override {
    return {{"plain loop", [=, this](Context&, const SparseProduct& product) -> Run {
               return [=, this] {
                 std::visit([&](auto x) { multiply(matrix, product, x, threads_); }, product.x);
               };
             }}};
  }

  Algorithm<SampledProduct> sampled_product() override {
    return {"plain loop", [this](Context&, const SampledProduct& product) -> Run {
              return [this, product] { multiply(product, threads_); };
            }};
  }

  void plain_walks(const PlainWalkArgs& args) override {
#pragma omp parallel for num_threads(threads_) schedule(dynamic, kRowsPerTask)
    for (std::int64_t walk = 0; walk < args.walks.rows; ++walk) plain_walk(args, walk);
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<Platform> cpu_platform(int threads) {
  return std::make_unique<CpuPlatform>(threads);
}

}  // namespace hopvec::bench
