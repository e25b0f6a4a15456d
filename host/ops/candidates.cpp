#include "hopvec/ops/candidates.hpp"

#include <cmath>
#include <limits>

#include "hopvec/buffer.hpp"
#include "host/runtime/op_call.hpp"
#include "kernels/common/candidates.hpp"

namespace hopvec {
namespace {

void check_tables(const OpCall& call, MatrixView<const float> queries,
                  MatrixView<const float> candidates) {
  call.matrix("queries", queries);
  call.matrix("candidates", candidates, candidates.rows, queries.cols);
  call.require(queries.cols > 0, "the queries have no columns");
  call.require(candidates.rows > 0 && candidates.rows <= std::numeric_limits<NodeId>::max(),
               "there are {} candidates, but there must be from 1 to 2^31 - 1", candidates.rows);
}

CandidateSearch checked(const OpCall& call, CandidateSearch search) {
  check_tables(call, search.queries, search.candidates);
  const CsrView& excluded = search.excluded;
  if (excluded.rows == 0 && excluded.entries == 0) return {search.queries, search.candidates};
  call.require(excluded.rows == search.queries.rows && excluded.cols == search.candidates.rows,
               "excluded is {} x {}, but must be {} x {}", excluded.rows, excluded.cols,
               search.queries.rows, search.candidates.rows);
  call.span("excluded.offsets", Span{excluded.offsets, excluded.rows + 1, excluded.device});
  call.span("excluded.indices", Span{excluded.indices, excluded.entries, excluded.device});
  return search;
}

template <typename T>
void check_apart(const OpCall& call, const char* name, MatrixView<T> out,
                 std::initializer_list<MatrixView<const float>> others) {
  for (const MatrixView<const float>& other : others)
    call.apart(name, out, "another argument", other);
}

}  // namespace

void candidate_softmax(Context& context, const SoftmaxInputs& inputs,
                       const SoftmaxGradients& gradients, Span<float> losses,
                       const SoftmaxOptions& options) {
  const OpCall call(context, "candidate_softmax");
  const auto& [queries, candidates, targets, positives, bias, weights] = inputs;
  check_tables(call, queries, candidates);
  call.require(options.temperature > 0 && std::isnormal(options.temperature),
               "the temperature must be finite and positive, not {}", options.temperature);
  call.require(queries.rows == 0 || targets.empty() != positives.empty(),
               "it needs either targets or positives");
  constexpr int kMostGroups = 1024;
  call.require(options.groups >= 1 && options.groups <= kMostGroups &&
                   queries.rows % options.groups == 0 && candidates.rows % options.groups == 0,
               "groups is {}, but must be from 1 to {} and divide the queries and the candidates",
               options.groups, kMostGroups);
  kernels::SoftmaxArgs args{.inputs = {queries, candidates},
                            .losses = call.optional_span("losses", losses, queries.rows),
                            .scale = 1 / options.temperature};
  call.optional_matrix("positives", positives, queries.rows, queries.cols);
  if (!positives.empty()) args.inputs.positives = positives;
  if (call.optional_span("targets", targets, queries.rows) != nullptr)
    args.inputs.targets = targets;
  if (call.optional_span("bias", bias, candidates.rows) != nullptr) args.inputs.bias = bias;
  if (call.optional_span("weights", weights, queries.rows) != nullptr)
    args.inputs.weights = weights;

  if (!gradients.queries.empty() || !gradients.candidates.empty() || !gradients.positives.empty()) {
    call.matrix("gradients.queries", gradients.queries, queries.rows, queries.cols);
    call.matrix("gradients.candidates", gradients.candidates, candidates.rows, queries.cols);
    args.gradients = {gradients.queries, gradients.candidates};
    if (!positives.empty() || !gradients.positives.empty()) {
      call.matrix("gradients.positives", gradients.positives, positives.rows, queries.cols);
      args.gradients.positives = gradients.positives;
    }
    check_apart(call, "gradients.queries", gradients.queries,
                {queries, candidates, positives, gradients.candidates, gradients.positives});
    check_apart(call, "gradients.candidates", gradients.candidates,
                {queries, candidates, positives, gradients.positives});
    check_apart(call, "gradients.positives", gradients.positives, {queries, candidates, positives});
  }
  if (queries.rows == 0) return zero(context, gradients.candidates);
  args.groups = options.groups;
  const auto first_group = [&](auto&... views) { ((views.rows /= args.groups), ...); };
  first_group(args.inputs.queries, args.inputs.candidates, args.inputs.positives,
              args.gradients.queries, args.gradients.candidates, args.gradients.positives);
  for (std::int64_t* size :
       {&args.inputs.targets.size, &args.inputs.bias.size, &args.inputs.weights.size}) {
    *size /= args.groups;
  }
  if (args.losses != nullptr || args.differentiates()) call.backend().candidate_softmax(args);
}

void top_k(Context& context, const CandidateSearch& search, MatrixView<NodeId> indices,
           MatrixView<float> scores) {
  const OpCall call(context, "top_k");
  const kernels::TopKArgs args{checked(call, search), indices, scores};
  call.matrix("indices", indices, search.queries.rows, indices.cols);
  call.matrix("scores", scores, search.queries.rows, indices.cols);
  check_apart(call, "indices", indices, {search.queries, search.candidates, scores});
  check_apart(call, "scores", scores, {search.queries, search.candidates});
  if (!indices.empty()) call.backend().top_k(args);
}

void rank_targets(Context& context, const CandidateSearch& search, Span<const NodeId> targets,
                  Span<double> ranks, Ties ties) {
  const OpCall call(context, "rank_targets");
  const kernels::RankArgs args{checked(call, search), targets.data, ranks.data, ties};
  call.span("targets", targets, search.queries.rows);
  call.span("ranks", ranks, search.queries.rows);
  call.require(ties == Ties::LowerIndex || ties == Ties::Mean, "{} is not a rule for ties",
               static_cast<int>(ties));
  if (!ranks.empty()) call.backend().rank_targets(args);
}

}  // namespace hopvec
