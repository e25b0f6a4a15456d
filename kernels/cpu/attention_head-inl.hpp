// One head of attention over one piece of a row. Highway includes it once for each target.
#if defined(HOPVEC_ATTENTION_HEAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_ATTENTION_HEAD_INL
#undef HOPVEC_ATTENTION_HEAD_INL
#else
#define HOPVEC_ATTENTION_HEAD_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>
#include <span>

#include "kernels/common/attention.hpp"
#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

using Links = std::span<const EdgeLink>;

/// Replaces differences that are not positive by their exponentials, in whole vectors. The least
/// become 0, so that no product with one is subnormal, which is slow.
HWY_INLINE void exponentiate(float* values, std::size_t count) {
  constexpr Floats d;
  hn::StoreU(hn::Zero(d), d, values + count);
  for (std::size_t i = 0; i < count; i += kFloatLanes) {
    const auto given = hn::LoadU(d, values + i);
    const auto negligible = hn::Lt(given, hn::Set(d, -64));
    const auto x = hn::IfThenZeroElse(negligible, given);
    const auto nan_or_zero = hn::Sub(x, x);  // Highway's Exp takes NaN to 0.
    hn::StoreU(hn::IfThenZeroElse(negligible, hn::Add(hn::Exp(d, x), nan_or_zero)), d, values + i);
  }
}

/// The head's columns are none, or at least a vector of D.
template <class D>
class Head {
 public:
  using Vector = hn::Vec<D>;

  HWY_INLINE Head(const AttentionProblem& args, int number)
      : args_(args),
        number_(number),
        first_(number * args.width),
        columns_(args.width),
        negative_slope_(args.negative_slope),
        queries_(own(args.inputs.queries)),
        keys_(own(args.inputs.keys)),
        values_(own(args.inputs.values)),
        edge_weights_(own(args.inputs.edge_weights)) {}

  template <typename T>
  [[nodiscard]] HWY_INLINE MatrixView<T> own(MatrixView<T> matrix) const {
    return matrix.data == nullptr ? matrix : matrix.col_block(first_, args_.width);
  }

  [[nodiscard]] HWY_INLINE float dot(const float* a, const float* b) const {
    return sum_columns([&](std::int64_t col) HWY_ATTR { return hn::Mul(at(a, col), at(b, col)); });
  }

  [[nodiscard]] HWY_INLINE EdgeScore score(const EdgeLink& link) const {
    using enum AttentionScore;
    const AttentionInputs& inputs = args_.inputs;
    if (args_.score == Gat) {
      return edge_score<Gat>(
          args_, link, number_,
          inputs.queries.row(link.target)[number_] + inputs.keys.row(link.source)[number_]);
    }
    if (args_.score == Dot) {
      return edge_score<Dot>(args_, link, number_,
                             dot(queries_.row(link.target), keys_.row(link.source)));
    }
    return edge_score<Gatv2>(args_, link, number_, sum_columns([&](std::int64_t col) HWY_ATTR {
                               const Vector z = mixed(link, col);
                               return hn::Mul(score_weights(col), hn::Mul(z, slope_at(z)));
                             }));
  }

  /// Adds each link's weight times the row of `rows` that it names.
  HWY_INLINE void add_rows(Links links, const float* weights, MatrixView<const float> rows,
                           NodeId EdgeLink::*end, float* to) const {
    add_terms(links, weights, to, [&](const EdgeLink& link, std::int64_t col) HWY_ATTR {
      return at(rows.row(link.*end), col);
    });
  }

  /// Adds each link's weight times the gradient of its score by its query. Not for Gat.
  HWY_INLINE void add_by_query(Links links, const float* weights, float* to) const {
    if (args_.score == AttentionScore::Dot) {
      const Vector scale = hn::Set(D(), args_.scale);
      return add_terms(links, weights, to, [&](const EdgeLink& link, std::int64_t col) HWY_ATTR {
        return hn::Mul(scale, at(keys_.row(link.source), col));
      });
    }
    add_terms(links, weights, to, [&](const EdgeLink& link, std::int64_t col) HWY_ATTR {
      return hn::Mul(score_weights(col), slope_at(mixed(link, col)));
    });
  }

  /// The same by Gatv2's value, and by its score weights.
  HWY_INLINE void add_by_value(Links links, const float* weights, float* to,
                               float* of_score_weights) const {
    for (std::int64_t index = 0; index < columns_.vectors; ++index) {
      const std::int64_t col = columns_.start(index);
      Vector slopes = hn::Zero(D());
      Vector results = slopes;
      for (std::size_t i = 0; i < links.size(); ++i) {
        const Vector z = mixed(links[i], col);
        const Vector slope = hn::Mul(hn::Set(D(), weights[i]), slope_at(z));
        slopes = hn::Add(slopes, slope);
        results = hn::MulAdd(slope, z, results);
      }
      add_to(D(), to + col, columns_.once(hn::Mul(slopes, score_weights(col)), index));
      add_to(D(), of_score_weights + first_ + col, columns_.once(results, index));
    }
  }

  /// The same for one link, by Gatv2's edge weights and, unless that is null, its features.
  HWY_INLINE void add_by_edge(const EdgeLink& link, float weight, MatrixView<float> of_weights,
                              float* of_features) const {
    const float* features = args_.inputs.edge_features.row(link.edge);
    for (std::int64_t index = 0; index < columns_.vectors; ++index) {
      const std::int64_t col = columns_.start(index);
      const Vector slope = hn::Mul(score_weights(col), slope_at(mixed(link, col)));
      const Vector of_z = columns_.once(hn::Mul(hn::Set(D(), weight), slope), index);
      for (std::int64_t f = 0; f < edge_weights_.rows; ++f) {
        add_to(D(), of_weights.row(f) + first_ + col, hn::Mul(hn::Set(D(), features[f]), of_z));
        if (of_features == nullptr) continue;
        of_features[f] += total(hn::Mul(of_z, at(edge_weights_.row(f), col)));
      }
    }
  }

 private:
  static HWY_INLINE Vector at(const float* row, std::int64_t col) {
    return hn::LoadU(D(), row + col);
  }
  static HWY_INLINE float total(Vector lanes) { return hn::GetLane(hn::SumOfLanes(D(), lanes)); }

  [[nodiscard]] HWY_INLINE Vector score_weights(std::int64_t col) const {
    return at(args_.inputs.score_weights.data + first_, col);
  }
  [[nodiscard]] HWY_INLINE Vector slope_at(Vector z) const {
    return hn::IfThenElse(hn::Gt(z, hn::Zero(D())), hn::Set(D(), 1), hn::Set(D(), negative_slope_));
  }
  /// What Gatv2's `leaky` is given.
  [[nodiscard]] HWY_INLINE Vector mixed(const EdgeLink& link, std::int64_t col) const {
    Vector z = hn::Add(at(queries_.row(link.target), col), at(values_.row(link.source), col));
    for (std::int64_t f = 0; f < edge_weights_.rows; ++f) {
      const Vector feature = hn::Set(D(), args_.inputs.edge_features.row(link.edge)[f]);
      z = hn::MulAdd(feature, at(edge_weights_.row(f), col), z);
    }
    return z;
  }

  template <typename Term>
  [[nodiscard]] HWY_INLINE float sum_columns(const Term& term) const {
    if (columns_.vectors == 0) return 0;
    Vector sum = columns_.once(term(columns_.last_start), columns_.vectors - 1);
    for (std::int64_t col = 0; col < columns_.last_start; col += kLanes<D>) {
      sum = hn::Add(sum, term(col));
    }
    return total(sum);
  }

  template <int kVectors = 4, typename Term>
  HWY_INLINE void add_terms(Links links, const float* weights, float* to, const Term& term,
                            std::int64_t index = 0) const {
    for (; index + kVectors <= columns_.vectors; index += kVectors) {
      Vector sums[kVectors];
      for (Vector& sum : sums) sum = hn::Zero(D());
      for (std::size_t i = 0; i < links.size(); ++i) {
        const Vector weight = hn::Set(D(), weights[i]);
        for (int k = 0; k < kVectors; ++k) {
          sums[k] = hn::MulAdd(weight, term(links[i], columns_.start(index + k)), sums[k]);
        }
      }
      for (int k = 0; k < kVectors; ++k) {
        add_to(D(), to + columns_.start(index + k), columns_.once(sums[k], index + k));
      }
    }
    if constexpr (kVectors > 1) add_terms<1>(links, weights, to, term, index);
  }

  const AttentionProblem& args_;
  int number_;
  int first_;
  Columns<D> columns_;
  float negative_slope_;
  MatrixView<const float> queries_;
  MatrixView<const float> keys_;
  MatrixView<const float> values_;
  MatrixView<const float> edge_weights_;
};

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
