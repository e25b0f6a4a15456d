#include "host/solver/subspace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

constexpr double kTolerance = 0.01;
constexpr double kMostDegree = 48;
/// How far a filter may lift the largest eigenvalue before it drowns the others in fp32. Vectors
/// that have been filtered once hold little of its eigenvector, so they can take more.
constexpr double kFirstGain = 1e4;
constexpr double kLaterGain = 1e6;
/// The filter's terms stay within this many powers of 2 of their true size.
constexpr double kMostDrift = 60;
constexpr double kMostMagnification = 10;
constexpr int kMostWhitenings = 8;

/// The relative error that a dense product leaves in a residual.
double product_noise(const Context& context) {
  const bool tf32 = context.device().kind == DeviceKind::Cuda &&
                    backend_of(context).options().precision != Precision::StrictFp32;
  return tf32 ? 2e-3 : 0;
}

}  // namespace

std::int64_t SubspaceIteration::block_width(std::int64_t order, std::int64_t count) {
  // The extra vectors widen the gap that decides the rate of convergence.
  constexpr std::int64_t kLanes = 16;
  return std::min(order, kernels::round_up(count + std::max(count / 4, kLanes / 2), kLanes));
}

SubspaceIteration::SubspaceIteration(Context& context, SymmetricOperator matrix, std::int64_t count,
                                     std::uint64_t seed)
    : context_(context),
      matrix_(std::move(matrix)),
      count_(count),
      vectors_(context, matrix_.order, block_width(matrix_.order, count)),
      products_(context, vectors_.rows(), vectors_.cols()),
      spare_(context, vectors_.rows(), vectors_.cols()),
      tall_(context, vectors_.cols() * vectors_.cols()),
      values_(vectors_.cols()),
      top_(matrix_.highest),
      converged_(count == 0) {
  fill_uniform(context_, vectors_.view(), 1, {seed});
}

void SubspaceIteration::improve() {
  if (converged_) return;
  if (rounds_ > 0) filter();
  extract();
  check_residuals();
  ++rounds_;
}

// T_k((A - centre) / radius) * v by the three-term recurrence. Term k is kept multiplied by
// (radius / 2)^k, which leaves one sum and one accumulating product for each degree.
void SubspaceIteration::filter() {
  const double lowest = matrix_.lowest;
  // The cut stays below the last wanted eigenvalue even if the block ends in copies of it.
  const double margin = (values_[count_ - 1] - lowest) / (kMostDegree * kMostDegree);
  const double cut = std::max(std::min(values_.back(), values_[count_ - 1] - margin),
                              lowest + (top_ - lowest) / kLaterGain);
  const double centre = (cut + lowest) / 2;
  const double radius = (cut - lowest) / 2;
  const double growth = std::acosh(std::max((top_ - centre) / radius, 1.0));
  const double degree_limit =
      std::min({kMostDegree, std::acosh(rounds_ == 1 ? kFirstGain : kLaterGain) / growth,
                kMostDrift / std::abs(std::log2(radius / 2))});
  const int degree = std::max(1, static_cast<int>(degree_limit));

  const auto shift = static_cast<float>(-centre);
  Matrix<>& previous = products_;
  scaled_sum(context_, 0.5F, products_.view(), shift / 2, vectors_.view(), products_.view());
  std::swap(vectors_, previous);
  for (int k = 1; k < degree; ++k) {
    scaled_sum(context_, shift, vectors_.view(), static_cast<float>(-radius * radius / 4),
               previous.view(), previous.view());
    matrix_.add_product(vectors_.view(), previous.view());
    std::swap(vectors_, previous);
  }
  scale(context_, static_cast<float>(std::pow(2 / radius, degree)), vectors_.view(),
        vectors_.view());
}

// Makes the vectors nearly orthogonal, and returns their inner products.
SmallMatrix SubspaceIteration::condition_vectors() {
  for (int pass = 0;; ++pass) {
    SmallMatrix gram = tall_.inner_products(vectors_.view(), vectors_.view());
    const Whitening step = whitening(gram);
    if (step.magnification <= kMostMagnification || pass == kMostWhitenings) return gram;
    tall_.mix_columns(vectors_.view(), step.transform.view(), spare_.view());
    std::swap(vectors_, spare_);
  }
}

// The Rayleigh-Ritz step.
void SubspaceIteration::extract() {
  SmallMatrix gram = condition_vectors();
  zero(context_, products_.view());
  matrix_.add_product(vectors_.view(), products_.view());
  const Eigensystem ritz = symmetric_eigensystem(
      tall_.inner_products(vectors_.view(), products_.view()), std::move(gram));
  for (Matrix<>* block : {&vectors_, &products_}) {
    tall_.mix_columns(block->view(), ritz.vectors.view(), spare_.view());
    std::swap(*block, spare_);
  }
  values_ = ritz.values;
}

void SubspaceIteration::check_residuals() {
  constexpr double kRounding = 1e-5;
  converged_ = vectors_.cols() == matrix_.order;
  if (converged_) return;
  auto negated = SmallMatrix::zeros(count_, count_);
  for (std::int64_t i = 0; i < count_; ++i) negated(i, i) = -values_[i];
  const MatrixView<float> residuals = spare_.view().col_block(0, count_);
  copy(context_, products_.view().col_block(0, count_), residuals);
  tall_.mix_columns(vectors(), negated.view(), residuals, true);
  const SmallMatrix squares = tall_.inner_products(residuals, residuals);

  if (rounds_ > 0) top_ = std::min(matrix_.highest, values_[0] + std::sqrt(squares(0, 0)));
  const double spread = values_[0] - values_.back();
  // Rounding errors point anywhere, so a share of each lies along the extreme eigenvectors.
  const double noise = product_noise(context_);
  const double floor =
      (kRounding + noise / std::sqrt(matrix_.order)) * (values_[0] - matrix_.lowest);
  converged_ = true;
  for (std::int64_t i = 0; i < count_; ++i) {
    const double allowed = kTolerance * std::min(values_[i] - matrix_.lowest, spread) + floor +
                           noise * std::abs(values_[i]);
    converged_ = converged_ && std::sqrt(squares(i, i)) <= std::max(allowed, 0.0);
  }
}

}  // namespace hopvec
