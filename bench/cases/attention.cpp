#include "hopvec/ops/attention.hpp"

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"

namespace hopvec::bench {
namespace {

using enum AttentionScore;

/// The inputs that every score has, or their gradients.
struct NodeArrays {
  Matrix<> queries;
  Matrix<> keys;
  Matrix<> values;
  Matrix<> score_weights;

  template <typename T>
  AttentionArrays<T> view() {
    const MatrixView<float> weights = score_weights.view();
    return {
        queries.view(), keys.view(), values.view(), {weights.data, weights.cols, weights.device}};
  }
};

/// One graph's arrays, on one context.
struct Problem {
  Problem(Context& own, AggregationPlan given, const AttentionOptions& chosen, std::int64_t width)
      : context(own),
        plan(std::move(given)),
        options(chosen),
        inputs(random_arrays(width)),
        gradients(random_arrays(width)),
        out(own, plan.rows(), width),
        of_out(random_matrix(own, plan.rows(), width)),
        statistics(own, plan.rows(), 2 * chosen.heads) {}

  NodeArrays random_arrays(std::int64_t width) {
    const std::int64_t query_width = options.score == Gat ? options.heads : width;
    const bool gatv2 = options.score == Gatv2;
    return {random_matrix(context, plan.rows(), query_width),
            random_matrix(context, plan.cols(), gatv2 ? 0 : query_width),
            random_matrix(context, plan.cols(), width),
            random_matrix(context, 1, gatv2 ? width : 0)};
  }

  void run(bool backward) {
    attention(context, plan, inputs.view<const float>(), {out.view(), statistics.view()}, options);
    if (!backward) return;
    attention_backward(context, plan, inputs.view<const float>(),
                       {of_out.view(), statistics.view()}, gradients.view<float>(), options);
  }

  Context context;
  AggregationPlan plan;
  AttentionOptions options;
  NodeArrays inputs;
  NodeArrays gradients;
  Matrix<> out;
  Matrix<> of_out;
  Matrix<> statistics;
};

class AttentionCase final : public Case {
 public:
  AttentionCase(const Setting& setting, AttentionScore score, int width, bool backward)
      : Case(setting),
        backward_(backward),
        whole_(context_,
               timed_plan<AggregationPlan>(graph_, AggregationPlanOptions{Reduce::Sum, backward}),
               {.score = score, .heads = width % 4 == 0 ? 4 : 1, .scale = 0.2F}, width) {}

  void run() override { whole_.run(backward_); }

  /// With a gradient that is zero outside the sampled rows, the sample gives every gradient.
  void check() override {
    const RowSample sample = sample_rows(graph_);
    Context reference = reference_context();
    Problem part(reference, {reference, sample.matrix.view()}, whole_.options, whole_.out.cols());
    fetch(context_, whole_.inputs.queries.view(), sample.rows, part.inputs.queries.view());
    fetch(context_, whole_.inputs.keys.view(), sample.columns, part.inputs.keys.view());
    fetch(context_, whole_.inputs.values.view(), sample.columns, part.inputs.values.view());
    copy(context_, whole_.inputs.score_weights.view(), part.inputs.score_weights.view());
    zero(context_, whole_.of_out.view());
    for (std::int64_t row = 0; row < std::ssize(sample.rows); ++row) {
      copy(context_, part.of_out.view().row_block(row, 1),
           whole_.of_out.view().row_block(sample.rows[row], 1));
    }
    for (Matrix<>* result : {&whole_.out, &whole_.gradients.values})
      spoil(context_, result->view());
    run();
    part.run(backward_);
    require_close("the attention", fetch(context_, whole_.out.view(), sample.rows),
                  to_host(reference, part.out.view()), kFp32Tolerance);
    randomize(context_, whole_.of_out.view());
    if (!backward_) return;
    require_close("the values' gradient",
                  fetch(context_, whole_.gradients.values.view(), sample.columns),
                  to_host(reference, part.gradients.values.view()), kFp32Tolerance);
  }

  [[nodiscard]] Work work() const override {
    const double row_bytes = 4 * static_cast<double>(whole_.out.cols());
    const AttentionScore score = whole_.options.score;
    const int by_target = score == Dot ? 2 : 1;
    const int gathers = backward_ ? 2 * by_target + (score == Gat ? 1 : 2) : by_target;
    const int matrices = (score == Gat ? 2 : 2 + by_target) * (backward_ ? 2 : 1);
    return {.items = entries(),
            .bytes = (backward_ ? 8 : 4) * entries() + matrices * nodes() * row_bytes,
            .gathered_bytes = gathers * entries() * row_bytes};
  }

 private:
  bool backward_;
  Problem whole_;
};

}  // namespace

void add_attention_cases(const Options& options, std::vector<Recipe>& recipes) {
  for (const int width : options.widths) {
    for (const auto& [name, score] : {std::pair("gat", Gat), {"gatv2", Gatv2}, {"dot", Dot}}) {
      const std::string variant = std::string(name) + "_" + std::to_string(width);
      recipes.push_back(recipe<AttentionCase>("attention", variant, score, width, false));
      recipes.push_back(recipe<AttentionCase>("attention_training", variant, score, width, true));
    }
  }
}

}  // namespace hopvec::bench
