// A tuning choice changes how fast an operation is, and not what it computes.
#include <algorithm>
#include <array>

#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/attention.hpp"
#include "hopvec/ops/layer.hpp"
#include "hopvec/ops/optimizer.hpp"
#include "hopvec/ops/pair_loss.hpp"
#include "hopvec/ops/skipgram.hpp"
#include "hopvec/ops/walk.hpp"
#include "kernels/cuda/tuning.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

constexpr int kNodes = 150;
constexpr int kWidth = 32;

using Result = std::vector<float>;

Csr graph() {
  return random_csr({.rows = kNodes, .cols = kNodes, .hub_rows = {700}, .weighted = true});
}

Matrix<> random_on(Context& context, std::int64_t rows, std::int64_t cols, std::uint32_t seed) {
  return {context, random_matrix(rows, cols, seed).view()};
}

// Dense enough, with features as large as the emulated L2, for each share of it to slice otherwise.
Result aggregated(Context& context) {
  const Csr csr = random_csr({.rows = kNodes, .cols = 512, .most_entries = 60, .hub_rows = {700}});
  const AggregationPlan plan(context, csr.view(), {.reduce = Reduce::Mean});
  Matrix<> out(context, kNodes, 128);
  aggregate(context, plan, random_on(context, 512, 128, 1).view(), out.view());
  return to_host(context, out.view()).values;
}

Result edge_products(Context& context) {
  const Csr csr = graph();
  const Matrix<> x = random_on(context, kNodes, kWidth, 1);
  Buffer<float> out(context, std::ssize(csr.indices));
  edge_dot(context, AggregationPlan(context, csr.view()), x.view(), x.view(), out.view());
  return to_host(context, out.view());
}

Result attended(Context& context) {
  const AggregationPlan plan(context, graph().view());
  const Matrix<> x = random_on(context, kNodes, kWidth, 1);
  const AttentionInputs inputs{x.view(), x.view(), x.view()};
  const AttentionOptions options{.score = AttentionScore::Dot, .heads = 2};
  Matrix<> statistics(context, kNodes, 4);
  Matrix<> results(context, 4 * kNodes, kWidth);
  const auto part = [&](int index) { return results.view().row_block(index * kNodes, kNodes); };
  attention(context, plan, inputs, {part(0), statistics.view()}, options);
  attention_backward(context, plan, inputs, {x.view(), statistics.view()},
                     {part(1), part(2), part(3)}, options);
  return to_host(context, results.view()).values;
}

Result layer_output(Context& context) {
  const AggregationPlan plan(context, graph().view(), {.reduce = Reduce::Mean});
  const Matrix<> x = random_on(context, kNodes, kWidth, 1);
  const Matrix<> weights = random_on(context, 2 * kWidth, kWidth, 2);
  Matrix<> y(context, 2 * kNodes, kWidth);
  for (const bool fused : {false, true}) {
    Layer layer(context, plan,
                {.neighbor_width = kWidth,
                 .out_width = kWidth,
                 .strategy = fused ? LayerStrategy::Fused : LayerStrategy::Auto});
    layer.forward(context, LayerInputs<>{x.view(), x.view(), weights.view()},
                  y.view().row_block(fused ? kNodes : 0, kNodes));
  }
  return to_host(context, y.view()).values;
}

Matrix<NodeId> make_walks(Context& context, int count) {
  Matrix<NodeId> walks(context, count, 9);
  random_walks(context, WalkPlan(context, graph().view(), {.p = 0.5, .q = 2}), walks.view());
  return walks;
}

Result walked(Context& context) {
  const std::vector<NodeId> nodes = to_host(context, make_walks(context, 300).view()).values;
  return {nodes.begin(), nodes.end()};
}

Result pair_gradients(Context& context) {
  std::vector<NodeId> sources(300);
  for (int i = 0; i < 300; ++i) sources[i] = i / 7;
  const Buffer<NodeId> sources_on_device(context, sources);
  const Buffer<NodeId> targets(context, graph().indices);
  const Matrix<> table = random_on(context, kNodes, kWidth, 1);
  Matrix<> gradient = random_on(context, kNodes, kWidth, 2);
  pair_loss(context, {sources_on_device.view(), targets.view().subspan(0, 300)},
            {table.view(), table.view()}, {gradient.view(), gradient.view()}, {});
  return to_host(context, gradient.view()).values;
}

Result skipgram_embeddings(Context& context) {
  Matrix<> embeddings = random_on(context, kNodes, kWidth, 1);
  Matrix<> contexts = random_on(context, kNodes, kWidth, 2);
  skipgram_update(context, make_walks(context, 10).view(),
                  NodeDistribution(context, Result(kNodes, 1)), embeddings.view(), contexts.view(),
                  {}, {.window = 2, .negatives = 2});
  return to_host(context, embeddings.view()).values;
}

Result dense_step(Context& context) {
  constexpr Epilogue kEpilogue{Activation::Tanh, true};
  Matrix<> y = random_on(context, kNodes, kWidth, 1);
  Matrix<> gradient = random_on(context, kNodes, kWidth, 2);
  Buffer<float> norms(context, kNodes);
  dropout(context, y.view(), y.view(), 0.3F, {});
  activate(context, kEpilogue, y.view(), {}, norms.view());
  activate_backward(context, kEpilogue, y.view(), norms.view(), gradient.view(), gradient.view());
  Optimizer(context, kNodes, kWidth, {.rule = UpdateRule::Sgd, .learning_rate = 1})
      .update(context, y.view(), gradient.view(), {});
  return to_host(context, y.view()).values;
}

struct Workload {
  std::string_view prefix;
  Result (*run)(Context&);
  double tolerance = 0;  ///< For choices that change the order of a sum.
  bool deterministic = false;
};

constexpr std::array kWorkloads{Workload{"aggregate_", aggregated},
                                Workload{"attention_", attended},
                                Workload{"edge_dot_", edge_products},
                                Workload{"layer_", layer_output, 1e-5},
                                Workload{"walk_", walked},
                                Workload{"pair_loss_", pair_gradients, 1e-5},
                                Workload{"skipgram_", skipgram_embeddings, 0, true},
                                Workload{"dense_", dense_step}};

class Tuning : public BackendTest, public ::testing::WithParamInterface<std::string_view> {};

TEST_P(Tuning, EveryCandidateGivesTheSameResult) {
  const std::string_view name = GetParam();
  const auto* workload = std::ranges::find_if(
      kWorkloads, [&](const Workload& known) { return name.starts_with(known.prefix); });
  ASSERT_NE(workload, kWorkloads.end()) << "no workload exercises this choice";
  Context context = tested_context(
      {.deterministic = workload->deterministic, .precision = Precision::StrictFp32});
  const Result expected = workload->run(context);
  for (const kernels::TuningChoice& choice : backend_of(context).tuning_choices()) {
    if (choice.name != name) continue;
    for (const int candidate : choice.candidates) {
      if (candidate == choice.value) continue;
      backend_of(context).tune(name, candidate);
      EXPECT_TRUE(near(workload->run(context), expected, workload->tolerance)) << candidate;
    }
  }
}

std::vector<std::string_view> choice_names() {
  std::vector<std::string_view> names(kernels::cuda::kTuningTable.size());
  std::ranges::transform(kernels::cuda::kTuningTable, names.begin(),
                         &kernels::cuda::TuningRow::name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Cuda, Tuning, ::testing::ValuesIn(choice_names()),
                         [](const auto& choice) { return std::string(choice.param); });

}  // namespace
}  // namespace hopvec::test
