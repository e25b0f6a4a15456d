#include "host/ops/attention.hpp"

#include <cmath>
#include <limits>
#include <span>

#include "host/distributed/split_rows.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/sparse/plan_steps.hpp"
#include "kernels/common/attention.hpp"

namespace hopvec {
namespace {

using namespace kernels;
using enum AttentionScore;

static_assert(kCpuChunkLength <= kLongestAttentionPiece);

/// Checks the arrays of one call. It makes those that have no elements null, for the kernels.
class Arguments {
 public:
  Arguments(Context& context, const char* name, const AggregationPlan& plan,
            const AttentionInputs& inputs, const AttentionOptions& options)
      : call(context, name), context_(context), plan_(data_of(plan)), options_(options) {
    call.on_device("the plan", plan_.forward.rows.csr.device);
    call.require(plan.reduce() == Reduce::Sum, "the plan must have Reduce::Sum");
    check_options();
    width = inputs.values.cols;
    call.require(width % options.heads == 0 && width <= kMostColumns,
                 "values has {} columns, but must have a multiple of {} heads, up to {}", width,
                 options.heads, kMostColumns);
    if (plan_.topology) edges = data_of(*plan_.topology).matrix.entries().cut.entries;
    call.require(edges <= std::numeric_limits<EdgeId>::max(),
                 "{} edges are too many: the limit is 2^32 - 1", edges);
    features_ = inputs.edge_weights.rows;
    call.require(options.score == Gatv2 || features_ == 0, "only Gatv2 reads edge_weights");
  }

  template <typename T>
  AttentionArrays<T> arrays(AttentionArrays<T> given) {
    constexpr bool kInputs = std::is_const_v<T>;
    const CsrView& csr = plan_.forward.rows.csr;
    const std::int64_t query_width = options_.score == Gat ? options_.heads : width;
    const bool gatv2 = options_.score == Gatv2;
    MatrixView<T> score_weights = as_matrix(given.score_weights, 1, given.score_weights.size);
    take(kInputs ? "queries" : "the gradient of queries", given.queries, csr.rows, query_width);
    take(kInputs ? "keys" : "the gradient of keys", given.keys, csr.cols, gatv2 ? 0 : query_width);
    take(kInputs ? "values" : "the gradient of values", given.values, csr.cols, width);
    take(kInputs ? "score_weights" : "the gradient of score_weights", score_weights, 1,
         gatv2 ? width : 0);
    take(kInputs ? "edge_terms" : "the gradient of edge_terms", given.edge_terms, edges,
         options_.heads, true);
    take(kInputs ? "edge_features" : "the gradient of edge_features", given.edge_features, edges,
         features_, !kInputs);
    take(kInputs ? "edge_weights" : "the gradient of edge_weights", given.edge_weights, features_,
         width, !kInputs);
    return given;
  }

  template <typename T>
  void take(const char* name, MatrixView<T>& array, std::int64_t rows, std::int64_t cols,
            bool optional = false) {
    if (array.empty() && (optional || rows == 0 || cols == 0)) {
      array = {};
      return;
    }
    call.matrix(name, array, rows, cols);
    const Named taken{name, array, !std::is_const_v<T>};
    for (const Named& other : std::span(taken_, count_)) {
      if (taken.written || other.written) call.apart(other.name, other.array, name, taken.array);
    }
    taken_[count_++] = taken;
  }

  /// Call it last, since it takes the staging.
  [[nodiscard]] MatrixView<float> staged(std::int64_t rows, std::int64_t cols) const {
    std::byte* const memory = call.backend().staging(rows * cols * sizeof(float));
    return {reinterpret_cast<float*>(memory), rows, cols, cols, context_.device()};
  }

  [[nodiscard]] AttentionSide side(bool transposed, bool reads_edges) const {
    AttentionSide side{transposed ? plan_.transpose(context_).rows : plan_.forward.rows};
    if (reads_edges && plan_.topology) {
      side.edges = data_of(*plan_.topology).side(context_, transposed).entries().edges;
    }
    return side;
  }

  [[nodiscard]] AttentionProblem problem(const AttentionInputs& inputs, bool reads_edges,
                                         Span<const NodeId> nodes) const {
    call.require(nodes.empty() || nodes.size >= plan_.forward.rows.csr.cols,
                 "there are too few nodes");
    const float rate = options_.dropout;
    const RandomKey& key = options_.key;
    const CoefficientDropout dropout{
        static_cast<std::uint64_t>(std::llround(std::ldexp(double{rate}, 32))),
        rate == 1 ? 0 : 1 / (1 - rate),
        philox_key(key.seed, Purpose::Attention, key.stream),
        key.step,
        nodes.empty() ? nullptr : nodes.data,
        plan_.whole_edges.data()};
    return {side(false, reads_edges),
            options_.score,
            options_.heads,
            static_cast<int>(width / options_.heads),
            options_.negative_slope,
            options_.scale,
            inputs,
            dropout};
  }

  [[nodiscard]] bool reads_edges(const AttentionInputs& inputs) const {
    return options_.dropout > 0 || !inputs.edge_terms.empty() || features_ > 0;
  }

  const OpCall call;
  std::int64_t width = 0;
  std::int64_t edges = 0;  ///< With the added loops.

 private:
  static constexpr int kMostColumns = 1 << 24;
  static constexpr int kMostArrays = 17;

  struct Named {
    const char* name = nullptr;
    MatrixView<const float> array;
    bool written = false;
  };

  void check_options() const {
    call.require(options_.score == Gat || options_.score == Gatv2 || options_.score == Dot,
                 "{} is not a score", static_cast<int>(options_.score));
    call.require(options_.heads >= 1 && options_.heads <= kMostColumns,
                 "heads must be from 1 to {}, not {}", kMostColumns, options_.heads);
    call.require(options_.dropout >= 0 && options_.dropout <= 1,
                 "dropout must be from 0 to 1, not {}", options_.dropout);
    call.require(std::isfinite(options_.negative_slope) && std::isfinite(options_.scale),
                 "negative_slope and scale must be finite");
    call.step(options_.key.step);
  }

  Context& context_;
  const AggregationPlan::Data& plan_;
  const AttentionOptions& options_;
  std::int64_t features_ = 0;
  Named taken_[kMostArrays];
  std::size_t count_ = 0;
};

/// With a row for each of the plan's columns, of which a rank may have given only its own.
AttentionInputs with_all_columns(Context& context, SplitRows* split, AttentionInputs inputs) {
  if (split == nullptr) return inputs;
  inputs.values = split->gather(context, inputs.values, 0);
  inputs.keys = split->gather(context, inputs.keys, 1);
  return inputs;
}

}  // namespace

void attention(Context& context, const AggregationPlan& plan, const AttentionInputs& inputs,
               const AttentionResults& results, const AttentionOptions& options,
               Span<const NodeId> nodes) {
  Arguments arguments(context, "attention", plan, inputs, options);
  const AttentionInputs read =
      arguments.arrays(with_all_columns(context, data_of(plan).split.get(), inputs));
  AttentionResults written = results;
  arguments.take("out", written.out, plan.rows(), arguments.width);
  arguments.take("statistics", written.statistics, plan.rows(), 2 * options.heads, true);
  arguments.take("coefficients", written.coefficients, arguments.edges, options.heads, true);
  if (plan.rows() == 0) return;
  if (written.statistics.empty()) {
    written.statistics = arguments.staged(plan.rows(), 2 * options.heads);
  }
  const bool gives_coefficients = !written.coefficients.empty();
  const AttentionArgs args{
      arguments.problem(read, gives_coefficients || arguments.reads_edges(read), nodes), written};
  if (!gives_coefficients) return arguments.call.backend().attention(args);

  zero(context, written.coefficients);
  arguments.call.backend().attention(args);
  const Entries entries = data_of(data_of(plan).topology.value()).matrix.entries();
  for_each_entry(context, entries.cut,
                 NormalizeScores{args.matrix, args.heads, args.dropout, written});
}

void attention_backward(Context& context, const AggregationPlan& plan,
                        const AttentionInputs& inputs, const AttentionTape& tape,
                        const AttentionGradients& gradients, const AttentionOptions& options,
                        Span<const NodeId> nodes) {
  Arguments arguments(context, "attention_backward", plan, inputs, options);
  arguments.call.require(data_of(plan).options.backward, "the plan was made with backward = false");
  SplitRows* const split = data_of(plan).split.get();
  const AttentionInputs read = arguments.arrays(with_all_columns(context, split, inputs));
  AttentionTape given = tape;
  arguments.take("out_gradient", given.out_gradient, plan.rows(), arguments.width);
  arguments.take("statistics", given.statistics, plan.rows(), 2 * options.heads);
  arguments.take("coefficients_gradient", given.coefficients_gradient, arguments.edges,
                 options.heads, true);
  AttentionGradients written = gradients;
  if (split != nullptr) {
    written.values = split->room(context, gradients.values.cols, 2);
    written.keys = split->room(context, gradients.keys.cols, 3);
  }
  written = arguments.arrays(written);

  const bool reads_edges = arguments.reads_edges(read) || !written.edge_terms.empty() ||
                           !given.coefficients_gradient.empty();
  const AttentionSide transpose = arguments.side(true, reads_edges);
  if (written.edge_terms.empty() &&
      !(written.edge_features.empty() && written.edge_weights.empty())) {
    written.edge_terms = arguments.staged(arguments.edges, options.heads);
  }
  zero(context, written.edge_terms);
  zero(context, written.edge_features);
  arguments.call.backend().attention_backward(
      {arguments.problem(read, reads_edges, nodes), transpose, given, written});
  if (split == nullptr) return;
  copy(context, split->sum_own(context, written.values), gradients.values);
  copy(context, split->sum_own(context, written.keys), gradients.keys);
}

void attention(Context& context, const AggregationPlan& plan, const AttentionInputs& inputs,
               const AttentionResults& results, const AttentionOptions& options) {
  attention(context, plan, inputs, results, options, {});
}

void attention_backward(Context& context, const AggregationPlan& plan,
                        const AttentionInputs& inputs, const AttentionTape& tape,
                        const AttentionGradients& gradients, const AttentionOptions& options) {
  attention_backward(context, plan, inputs, tape, gradients, options, {});
}

}  // namespace hopvec
