// The empirical characteristic function of each column of x, less its value at 0:
//
//   out[j][2f] + i out[j][2f + 1] = the sum over rows r of exp(i t_f x[r][j]) - 1,
//
// for F evenly spaced frequencies t_f = top_frequency * (f + 1) / F.
//
// It is meant for columns that are nearly all close to 0. An element whose largest angle,
// top_frequency * x, is small joins only a few power sums, from which Taylor's series gives its
// part of every frequency at once. Each chunk of rows has its own sums, which are then added in
// order.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

struct CharacteristicArgs {
  MatrixView<const float> x;
  float top_frequency = 0;
  MatrixView<float> out;

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t frequencies() const {
    return ceil_div(out.cols, 2);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t results() const { return out.rows * out.cols; }
};

/// Up to this angle, kPowers terms of the series are as good as a float.
inline constexpr float kSeriesAngle = 0.25F;
inline constexpr int kPowers = 6;

/// One chunk's sums for one column of x. `partials` is chunks x out.cols x x.cols.
class ColumnSums {
 public:
  HOPVEC_HOST_DEVICE ColumnSums(const CharacteristicArgs& args, double* partials,
                                std::int64_t chunk, std::int64_t col)
      : sums_(partials + chunk * args.results() + col),
        stride_(args.x.cols),
        count_(args.out.cols),
        spacing_(1 / static_cast<double>(args.frequencies())) {}

  HOPVEC_HOST_DEVICE void clear() const {
    for (std::int64_t c = 0; c < count_; ++c) sums_[c * stride_] = 0;
  }

  /// Each frequency's wave is the one before it, rotated once more.
  HOPVEC_HOST_DEVICE void add_waves(double angle) const {
    const double turn_cos = std::cos(angle * spacing_);
    const double turn_sin = std::sin(angle * spacing_);
    double cos = 1;
    double sin = 0;
    for (std::int64_t c = 0; c < count_; c += 2) {
      const double next_cos = cos * turn_cos - sin * turn_sin;
      sin = sin * turn_cos + cos * turn_sin;
      cos = next_cos;
      add(c, cos - 1, sin);
    }
  }

  /// powers[p] is the sum of the small angles to the power p + 1.
  HOPVEC_HOST_DEVICE void add_series(const double* powers) const {
    const double cos_terms[] = {-powers[1] / 2, powers[3] / 24, -powers[5] / 720};
    const double sin_terms[] = {powers[0], -powers[2] / 6, powers[4] / 120};
    double share = 0;
    for (std::int64_t c = 0; c < count_; c += 2) {
      share += spacing_;
      const double square = share * share;
      add(c, square * (cos_terms[0] + square * (cos_terms[1] + square * cos_terms[2])),
          share * (sin_terms[0] + square * (sin_terms[1] + square * sin_terms[2])));
    }
  }

 private:
  HOPVEC_HOST_DEVICE void add(std::int64_t c, double real, double imaginary) const {
    sums_[c * stride_] += real;
    if (c + 1 < count_) sums_[(c + 1) * stride_] += imaginary;
  }

  double* sums_;
  std::int64_t stride_;
  std::int64_t count_;
  double spacing_;
};

HOPVEC_HOST_DEVICE void merge_result(const CharacteristicArgs& args, const double* partials,
                                     std::int64_t chunks, std::int64_t result) {
  double total = 0;
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    total += partials[chunk * args.results() + result];
  }
  args.out.row(result % args.x.cols)[result / args.x.cols] = static_cast<float>(total);
}

}  // namespace hopvec::kernels
