// Attention's three passes over one piece, which is a row or a chunk of a hub, for one group of
// heads. A pass reads the piece's neighbours from memory once, and then finds them in the cache.
// What only some calls have, such as dropout, takes loops of its own. Highway includes it once for
// each target.
#if defined(HOPVEC_ATTENTION_PIECE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HOPVEC_ATTENTION_PIECE_INL
#undef HOPVEC_ATTENTION_PIECE_INL
#else
#define HOPVEC_ATTENTION_PIECE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/attention.hpp"
#include "kernels/cpu/attention_heads-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {

inline constexpr std::int64_t kWholeRow = -1;

/// For each entry of a piece, a number for each head of a group.
struct EntryNumbers {
  static constexpr int kRoom = 4 * kLongestAttentionPiece + kFloatLanes;

  float shares[kRoom];  ///< First the scores.
  float pulls[kRoom];   ///< First t, and in the end what multiplies the gradient of each score.
  float slopes[kRoom];
  float kept[kRoom];
};

/// On the transpose, a piece's row is a source, and its entries are targets.
template <class D, int kHeads, AttentionScore kScore, bool kTransposed>
class Piece {
  using enum AttentionScore;
  using Heads = HeadColumns<D, kHeads>;
  using Vector = hn::Vec<D>;
  using Numbers = hn::Vec<typename Heads::Numbers>;
  static constexpr typename Heads::Numbers kNumbers{};
  static constexpr int kNumbersAhead = 64;  // For what takes one line of each neighbour.
  static_assert(kNumbersAhead <= kIndexPadding);

 public:
  HWY_INLINE Piece(const AttentionProblem& args, const AttentionSide& side,
                   const AttentionBlock& block, const Segment& segment, std::int64_t chunk,
                   int head, EntryNumbers& numbers)
      : args_(args),
        side_(side),
        block_(block),
        segment_(segment),
        chunk_(chunk),
        head_(head),
        first_(std::int64_t{head} * args.width),
        heads_(args.width),
        others_(side.rows.csr.indices + segment.first),
        coming_(others_ + block.ahead),
        queries_(args.inputs.queries.col_block(kScore == Gat ? head : first_, 0)),
        keys_(args.inputs.keys.col_block(kScore == Gat   ? head
                                         : kScore == Dot ? first_
                                                         : 0,
                                         0)),
        values_(args.inputs.values.col_block(first_, 0)),
        score_weights_(args.inputs.score_weights.data + (kScore == Gatv2 ? first_ : 0)),
        negative_slope_(args.negative_slope),
        of_(numbers) {}

  HWY_INLINE void forward(const AttentionResults& results) {
    for (int i = 0; i < count(); ++i) {
      prefetch_for_score(i);
      if constexpr (kScore == Gatv2) heads_.prefetch(values_.row(coming_[i]));
      put(of_.shares, i, from_nodes(i));
    }
    const Numbers largest = finish_scores();
    if (!results.coefficients.empty()) write_to_edges(of_.shares, results.coefficients);
    for (int i = 0; i < count(); ++i) put(of_.shares, i, hn::Sub(get(of_.shares, i), largest));
    exponentiate(of_.shares, count() * kHeads);
    Numbers sum = hn::Zero(kNumbers);
    for (int i = 0; i < count(); ++i) sum = hn::Add(sum, get(of_.shares, i));
    const Numbers factor = chunk_ == kWholeRow ? inverse_or_zero(sum) : all(1);
    for (int i = 0; i < count(); ++i) put(of_.shares, i, hn::Mul(get(of_.shares, i), factor));
    if (draw_dropout()) multiply_by_kept(of_.shares);
    add_rows<kScore != Gatv2>(of_.shares, values_, cleared(results.out, 0));

    float numbers[2][kHeads];
    hn::StoreU(largest, kNumbers, numbers[0]);
    hn::StoreU(sum, kNumbers, numbers[1]);
    for (int k = 0; k < kHeads; ++k) {
      if (chunk_ == kWholeRow) {
        results.statistics.row(segment_.row)[2 * (head_ + k)] = numbers[0][k];
        results.statistics.row(segment_.row)[2 * (head_ + k) + 1] = numbers[1][k];
      } else {
        block_.sums.of(chunk_, head_ + k) = {numbers[0][k], numbers[1][k], 0};
      }
    }
  }

  HWY_INLINE void by_target(const AttentionBackwardArgs& args) {
    measure(args.tape);
    Numbers largest;
    Numbers sum;
    hn::LoadInterleaved2(kNumbers, args.tape.statistics.row(segment_.row) + 2 * head_, largest,
                         sum);
    for (int i = 0; i < count(); ++i) put(of_.shares, i, below(get(of_.shares, i), largest));
    exponentiate(of_.shares, count() * kHeads);
    const Numbers inverse_sum = inverse_or_zero(sum);
    Numbers mean = hn::Zero(kNumbers);
    Numbers pulled = mean;
    Numbers shared = mean;
    for (int i = 0; i < count(); ++i) {
      const Numbers share = hn::Mul(get(of_.shares, i), inverse_sum);
      const Numbers pull = hn::Mul(get(of_.pulls, i), share);
      mean = hn::Add(mean, pull);
      if constexpr (kScore == Gat) {
        pulled = hn::MulAdd(pull, get(of_.slopes, i), pulled);
        shared = hn::MulAdd(share, get(of_.slopes, i), shared);
      } else {
        put(of_.shares, i, share);
        put(of_.pulls, i, pull);
      }
    }
    float totals[3][kHeads];
    hn::StoreU(mean, kNumbers, totals[0]);
    hn::StoreU(pulled, kNumbers, totals[1]);
    hn::StoreU(shared, kNumbers, totals[2]);
    for (int k = 0; k < kHeads; ++k) {
      const HeadSums own{totals[0][k], totals[1][k], totals[2][k]};
      if (chunk_ == kWholeRow) {
        summarize_target(args, segment_.row, head_ + k, own, block_.summaries);
      } else {
        block_.sums.of(chunk_, head_ + k) = own;
      }
    }
    if constexpr (kScore != Gat) add_to_query(args.gradients.queries, mean);
  }

  /// A row or chunk may come in several pieces, of which one `starts` it.
  HWY_INLINE void by_source(const AttentionBackwardArgs& args, bool starts) {
    const AttentionGradients& gradients = args.gradients;
    const bool drops = measure(args.tape);
    for (int i = 0; i < count(); ++i) {
      put(of_.shares, i, below(get(of_.shares, i), summary(i).largest));
    }
    exponentiate(of_.shares, count() * kHeads);
    Numbers total = hn::Zero(kNumbers);
    for (int i = 0; i < count(); ++i) {
      const Summary target = summary(i);
      const Numbers share = hn::Mul(get(of_.shares, i), target.inverse_sum);
      Numbers pull = hn::Mul(share, hn::Sub(get(of_.pulls, i), target.mean));
      if constexpr (kScore == Gat) pull = hn::Mul(pull, get(of_.slopes, i));
      total = hn::Add(total, pull);
      put(of_.shares, i, share);
      put(of_.pulls, i, pull);
    }
    if (drops) multiply_by_kept(of_.shares);
    if (!gradients.edge_terms.empty()) write_to_edges(of_.pulls, gradients.edge_terms);
    float* const of_value = starts ? cleared(gradients.values, 0) : place(gradients.values, 0);
    add_rows(of_.shares, args.tape.out_gradient.col_block(first_, 0), of_value);
    if constexpr (kScore == Gat) {
      add_to_gat_key(gradients.keys, total, starts);
    } else if constexpr (kScore == Dot) {
      scale(of_.pulls);
      add_rows(of_.pulls, queries_, starts ? cleared(gradients.keys, 1) : place(gradients.keys, 1));
    } else {
      add_to_gatv2_value(of_value);
      if (kHeads == 1 && block_.shared_gradients.rows > 1) add_to_edges(gradients.edge_features);
    }
  }

 private:
  struct Summary {
    Numbers largest;
    Numbers inverse_sum;
    Numbers mean;
    Numbers query;
  };

  static HWY_INLINE Numbers all(float value) { return hn::Set(kNumbers, value); }
  static HWY_INLINE Numbers get(const float* numbers, int i) {
    return hn::LoadU(kNumbers, numbers + i * kHeads);
  }
  static HWY_INLINE void put(float* numbers, int i, Numbers value) {
    hn::StoreU(value, kNumbers, numbers + i * kHeads);
  }
  static HWY_INLINE Numbers inverse_or_zero(Numbers sum) {
    return hn::IfThenZeroElse(hn::Eq(sum, all(0)), hn::Div(all(1), sum));
  }
  /// As below_largest().
  static HWY_INLINE Numbers below(Numbers score, Numbers largest) {
    return hn::IfThenZeroElse(hn::Gt(score, largest), hn::Sub(score, largest));
  }
  static HWY_INLINE Vector spread(const float* numbers, int i, int head) {
    return hn::Set(D(), numbers[i * kHeads + head]);
  }
  static HWY_INLINE auto columns_of(const float* row) {
    return [row](std::int64_t col) HWY_ATTR { return Heads::at(row, col); };
  }

  [[nodiscard]] HWY_INLINE int count() const { return segment_.length; }
  [[nodiscard]] HWY_INLINE NodeId target(int i) const {
    return kTransposed ? others_[i] : segment_.row;
  }
  [[nodiscard]] HWY_INLINE NodeId source(int i) const {
    return kTransposed ? segment_.row : others_[i];
  }
  [[nodiscard]] HWY_INLINE EdgeLink link(int i) const {
    return side_.template link<kTransposed>(segment_.row, segment_.first + i);
  }
  [[nodiscard]] HWY_INLINE const TargetSummary* summaries_of(NodeId node) const {
    return block_.summaries + std::int64_t{node} * args_.heads + head_;
  }
  [[nodiscard]] HWY_INLINE Summary summary(int i) const {
    Summary own;
    hn::LoadInterleaved4(kNumbers, &summaries_of(target(i))->largest, own.largest, own.inverse_sum,
                         own.mean, own.query);
    return own;
  }

  [[nodiscard]] HWY_INLINE float* place(MatrixView<float> result, int which) const {
    return chunk_ == kWholeRow ? result.row(segment_.row) + first_
                               : block_.sums.vector(which, chunk_, head_);
  }
  [[nodiscard]] HWY_INLINE float* cleared(MatrixView<float> result, int which) const {
    heads_.clear(place(result, which));
    return place(result, which);
  }

  /// What Gatv2's `leaky` is given. Only single heads read the features of edges.
  [[nodiscard]] HWY_INLINE Vector mixed(int i, std::int64_t col) const {
    Vector z =
        hn::Add(Heads::at(queries_.row(target(i)), col), Heads::at(values_.row(source(i)), col));
    if constexpr (kHeads == 1) {
      const AttentionInputs& inputs = args_.inputs;
      for (std::int64_t f = 0; f < inputs.edge_weights.rows; ++f) {
        const Vector feature = hn::Set(D(), inputs.edge_features.row(link(i).edge)[f]);
        z = hn::MulAdd(feature, Heads::at(inputs.edge_weights.row(f) + first_, col), z);
      }
    }
    return z;
  }
  [[nodiscard]] HWY_INLINE Vector times_slope(Vector z, const float* weights, int i,
                                              int head) const {
    const Vector weight = spread(weights, i, head);
    return hn::IfThenElse(hn::Gt(z, hn::Zero(D())), weight,
                          hn::Mul(weight, hn::Set(D(), negative_slope_)));
  }

  HWY_INLINE void prefetch_for_score(int i) const {
    const MatrixView<const float>& rows = kTransposed ? queries_ : keys_;
    if constexpr (kScore == Gat) {
      if constexpr (!kTransposed) prefetch_line(rows.row(others_[i + kNumbersAhead]));
    } else if constexpr (kTransposed || kScore == Dot) {
      heads_.prefetch(rows.row(coming_[i]));
    }
  }

  /// As edge_score() takes it.
  [[nodiscard]] HWY_INLINE Numbers from_nodes(int i) const {
    if constexpr (kScore == Gat) {
      const Numbers query = kTransposed ? summary(i).query : get(queries_.row(target(i)), 0);
      return hn::Add(query, get(keys_.row(source(i)), 0));
    } else if constexpr (kScore == Dot) {
      const Numbers dots =
          heads_.dots(columns_of(queries_.row(target(i))), columns_of(keys_.row(source(i))));
      return hn::Mul(dots, all(args_.scale));
    } else {
      const Vector bend = hn::Set(D(), negative_slope_ - 1);
      return heads_.dots(columns_of(score_weights_), [&](std::int64_t col) HWY_ATTR {
        const Vector z = mixed(i, col);
        return hn::MulAdd(bend, hn::Min(z, hn::Zero(D())), z);
      });
    }
  }

  /// Takes from_nodes() to the scores, and returns the largest.
  HWY_INLINE Numbers finish_scores() {
    add_from_edges(args_.inputs.edge_terms, of_.shares);
    const float* weights = side_.rows.csr.weights;
    Numbers largest = all(kLeastScore);
    for (int i = 0; i < count(); ++i) {
      Numbers score = get(of_.shares, i);
      if constexpr (kScore == Gat) {
        const Numbers slope = hn::IfThenElse(hn::Gt(score, all(0)), all(1), all(negative_slope_));
        put(of_.slopes, i, slope);
        score = hn::Mul(score, slope);
      }
      if (weights != nullptr) score = hn::Add(score, all(prior_of(weights[segment_.first + i])));
      put(of_.shares, i, score);
      largest = hn::IfThenElse(hn::Gt(score, largest), score, largest);
    }
    return largest;
  }

  /// Leaves the scores and each t, and says whether there is dropout.
  HWY_INLINE bool measure(const AttentionTape& tape) {
    const MatrixView<const float> of_out = tape.out_gradient.col_block(first_, 0);
    for (int i = 0; i < count(); ++i) {
      prefetch_for_score(i);
      heads_.prefetch((kTransposed ? of_out : values_).row(coming_[i]));
      if constexpr (kTransposed) prefetch_line(summaries_of(others_[i + kNumbersAhead]));
      put(of_.shares, i, from_nodes(i));
      put(of_.pulls, i,
          heads_.dots(columns_of(of_out.row(target(i))), columns_of(values_.row(source(i)))));
    }
    finish_scores();
    add_from_edges(tape.coefficients_gradient, of_.pulls);
    const bool drops = draw_dropout();
    if (drops) multiply_by_kept(of_.pulls);
    return drops;
  }

  HWY_INLINE void add_from_edges(MatrixView<const float> terms, float* numbers) const {
    for (int i = 0; terms.data != nullptr && i < count(); ++i) {
      put(numbers, i, hn::Add(get(numbers, i), get(terms.row(link(i).edge) + head_, 0)));
    }
  }
  HWY_INLINE void write_to_edges(const float* numbers, MatrixView<float> result) const {
    for (int i = 0; i < count(); ++i) put(result.row(link(i).edge) + head_, 0, get(numbers, i));
  }

  HWY_INLINE bool draw_dropout() {
    const CoefficientDropout& dropout = args_.dropout;
    if (dropout.dropped_levels == 0) return false;
    for (int k = 0; k < kHeads; ++k) {
      const std::uint64_t state = dropout.state(head_ + k);
      for (int i = 0; i < count(); ++i) of_.kept[i * kHeads + k] = dropout.kept(state, link(i));
    }
    return true;
  }
  HWY_INLINE void multiply_by_kept(float* numbers) const {
    for (int i = 0; i < count(); ++i) put(numbers, i, hn::Mul(get(numbers, i), get(of_.kept, i)));
  }
  HWY_INLINE void scale(float* numbers) const {
    for (int i = 0; i < count(); ++i) put(numbers, i, hn::Mul(get(numbers, i), all(args_.scale)));
  }

  /// Adds each entry's row of `rows`, times its weights.
  template <bool kPrefetches = false>
  HWY_INLINE void add_rows(const float* weights, MatrixView<const float> rows, float* to) const {
    heads_.template sum_entries<1>(
        count(),
        [&](int i, int head, std::int64_t col, Vector(&sum)[1]) HWY_ATTR {
          if constexpr (kPrefetches) prefetch_line(rows.row(coming_[i]) + col);
          sum[0] =
              hn::MulAdd(spread(weights, i, head), Heads::at(rows.row(others_[i]), col), sum[0]);
        },
        [&](std::int64_t col, Vector(&sum)[1]) HWY_ATTR { add_to(D(), to + col, sum[0]); });
  }

  HWY_INLINE void add_to_query(MatrixView<float> of_queries, Numbers mean) {
    for (int i = 0; chunk_ == kWholeRow && i < count(); ++i) {
      put(of_.pulls, i, hn::NegMulAdd(mean, get(of_.shares, i), get(of_.pulls, i)));
    }
    for (int which = 0; which < (chunk_ == kWholeRow ? 1 : 2); ++which) {
      float* const weights = which == 0 ? of_.pulls : of_.shares;
      float* const to = cleared(of_queries, which);
      if constexpr (kScore == Dot) {
        scale(weights);
        add_rows(weights, keys_, to);
      } else {
        heads_.template sum_entries<1>(
            count(),
            [&](int i, int head, std::int64_t col, Vector(&sum)[1]) HWY_ATTR {
              sum[0] = hn::Add(sum[0], times_slope(mixed(i, col), weights, i, head));
            },
            [&](std::int64_t col, Vector(&sum)[1]) HWY_ATTR {
              add_to(D(), to + col, hn::Mul(sum[0], Heads::at(score_weights_, col)));
            });
      }
    }
  }

  HWY_INLINE void add_to_gat_key(MatrixView<float> of_keys, Numbers total, bool starts) const {
    float totals[kHeads];
    hn::StoreU(total, kNumbers, totals);
    for (int k = 0; k < kHeads; ++k) {
      if (chunk_ != kWholeRow && starts) block_.sums.of(chunk_, head_ + k) = {};
      float& key = chunk_ == kWholeRow ? of_keys.row(segment_.row)[head_ + k]
                                       : block_.sums.of(chunk_, head_ + k).second;
      key = starts ? totals[k] : key + totals[k];
    }
  }

  /// Through the scores, and to the score weights too.
  HWY_INLINE void add_to_gatv2_value(float* of_value) const {
    heads_.template sum_entries<2>(
        count(),
        [&](int i, int head, std::int64_t col, Vector(&sums)[2]) HWY_ATTR {
          const Vector z = mixed(i, col);
          const Vector slope = times_slope(z, of_.pulls, i, head);
          sums[0] = hn::Add(sums[0], slope);
          sums[1] = hn::MulAdd(slope, z, sums[1]);
        },
        [&](std::int64_t col, Vector(&sums)[2]) HWY_ATTR {
          add_to(D(), of_value + col, hn::Mul(sums[0], Heads::at(score_weights_, col)));
          add_to(D(), block_.shared_gradients.data + first_ + col, sums[1]);
        });
  }

  /// Takes the gradient of each of Gatv2's scores to the edge weights and to the edge's features.
  HWY_INLINE void add_to_edges(MatrixView<float> of_features) const {
    const AttentionInputs& inputs = args_.inputs;
    const Columns<D> columns(args_.width);
    for (int i = 0; i < count(); ++i) {
      const EdgeId edge = link(i).edge;
      for (std::int64_t index = 0; index < columns.vectors; ++index) {
        const std::int64_t col = columns.start(index);
        const Vector slope = times_slope(mixed(i, col), of_.pulls, i, 0);
        const Vector of_z = columns.once(hn::Mul(slope, Heads::at(score_weights_, col)), index);
        for (std::int64_t f = 0; f < inputs.edge_weights.rows; ++f) {
          add_to(D(), block_.shared_gradients.row(1 + f) + first_ + col,
                 hn::Mul(hn::Set(D(), inputs.edge_features.row(edge)[f]), of_z));
          if (of_features.empty()) continue;
          const Vector terms = hn::Mul(of_z, Heads::at(inputs.edge_weights.row(f) + first_, col));
          of_features.row(edge)[f] += hn::GetLane(hn::SumOfLanes(D(), terms));
        }
      }
    }
  }

  const AttentionProblem& args_;
  const AttentionSide& side_;
  const AttentionBlock& block_;
  Segment segment_;
  std::int64_t chunk_;
  int head_;
  std::int64_t first_;  // The group's first column.
  Heads heads_;
  const NodeId* others_;
  const NodeId* coming_;  // Of the entries that are prefetched.
  MatrixView<const float> queries_;
  MatrixView<const float> keys_;
  MatrixView<const float> values_;
  const float* score_weights_;
  float negative_slope_;
  EntryNumbers& of_;
};

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
