// Each operation gives the bits that its C++ form does.
#include "tests/c/c_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

constexpr int kNodes = 20;
constexpr int kWidth = 6;

class COperations : public CTest {
 protected:
  void TearDown() override {
    hopvec_aggregation_plan_destroy(plan);
    CTest::TearDown();
  }

  AggregationPlan plan_both(std::int32_t c_reduce, Reduce reduce) {
    hopvec_aggregation_plan_destroy(plan);
    const hopvec_aggregation_plan_options options{sizeof options, c_reduce};
    EXPECT_TRUE(works(hopvec_aggregation_plan_create(context, &rows, &options, &plan)));
    return {cpp, graph.view(), {reduce}};
  }

  Csr graph = random_csr({.rows = kNodes, .cols = kNodes, .weighted = true});
  hopvec_csr rows = c_view(graph);
  hopvec_aggregation_plan* plan = nullptr;
  HostMatrix<> x = random_matrix(kNodes, kWidth, 1);
  HostMatrix<> actual = random_matrix(kNodes, kWidth, 2);
  HostMatrix<> expected = actual;
};

TEST_F(COperations, AggregatesForwardAndBackward) {
  auto argmax = HostMatrix<std::int32_t>::zeros(kNodes, kWidth);
  for (const auto& [c_reduce, reduce] : {std::pair(HOPVEC_REDUCE_SUM, Reduce::Sum),
                                         {HOPVEC_REDUCE_MEAN, Reduce::Mean},
                                         {HOPVEC_REDUCE_MAX, Reduce::Max},
                                         {HOPVEC_REDUCE_GCN, Reduce::Gcn}}) {
    const AggregationPlan own = plan_both(c_reduce, reduce);
    hopvec_aggregate_options options{sizeof options};
    AggregateOptions own_options;
    if (reduce == Reduce::Max) {
      options.argmax = c_view(argmax);
      own_options.argmax = argmax.view();
    }
    ASSERT_TRUE(works(hopvec_aggregate(context, plan, c_view(x), c_view(actual), &options)));
    options.accumulate = 1;
    ASSERT_TRUE(
        works(hopvec_aggregate_backward(context, plan, c_view(x), c_view(actual), &options)));
    aggregate(cpp, own, x.view(), expected.view(), own_options);
    own_options.accumulate = true;
    aggregate_backward(cpp, own, x.view(), expected.view(), own_options);
    EXPECT_EQ(actual.values, expected.values);
  }
}

TEST_F(COperations, TunesAPlanAndChecksItsPrecision) {
  const AggregationPlan own = plan_both(HOPVEC_REDUCE_SUM, Reduce::Sum);
  ASSERT_TRUE(works(hopvec_tune(context, plan, kWidth, HOPVEC_FLOAT32)));
  ASSERT_TRUE(works(hopvec_tune(context, plan, 512, HOPVEC_BFLOAT16)));
  ASSERT_TRUE(works(hopvec_aggregate(context, plan, c_view(x), c_view(actual), nullptr)));
  aggregate(cpp, own, x.view(), expected.view());
  EXPECT_EQ(actual.values, expected.values);
  EXPECT_TRUE(refused("type is 2", hopvec_tune(context, plan, kWidth, HOPVEC_INT32)));
  const hopvec_context_options both{.struct_size = sizeof both, .strict_fp32 = 1, .bf16 = 1};
  hopvec_context* other = nullptr;
  EXPECT_TRUE(refused("exclude each other", hopvec_context_create(&both, &other)));
}

TEST_F(COperations, TakesATopologyAndEachCallsValues) {
  const hopvec_topology_options loops{sizeof loops, HOPVEC_SELF_LOOPS_ONE_MORE};
  const hopvec_aggregation_plan_options gcn{sizeof gcn, HOPVEC_REDUCE_GCN, 0, 2};
  std::vector<NodeId> row_of;
  for (NodeId row = 0; row < kNodes; ++row) row_of.resize(graph.offsets[row + 1], row);
  hopvec_coo edges{kNodes, kNodes, rows.entries, row_of.data(), rows.indices, HOPVEC_INT32};
  hopvec_topology* topologies[2] = {};
  ASSERT_TRUE(works(hopvec_topology_from_coo(context, &edges, &loops, &topologies[0])));
  ASSERT_TRUE(works(hopvec_topology_from_csr(context, &rows, &loops, &topologies[1])));

  HostMatrix<> values{1, rows.entries, graph.weights};
  HostMatrix<> gradient = values;
  std::vector<float> own_gradient(rows.entries);
  const AggregationPlan own(
      cpp,
      Topology::from_coo(cpp, kNodes, kNodes, Span<const NodeId>{row_of.data(), rows.entries},
                         Span<const NodeId>{graph.indices.data(), rows.entries},
                         {SelfLoops::OneMore}),
      {rows.weights, rows.entries}, {Reduce::Gcn, true, 2});
  aggregate(cpp, own, x.view(), expected.view());
  aggregate_values_backward(cpp, own, x.view(), x.view(), {own_gradient.data(), rows.entries});
  const hopvec_aggregate_options options{.struct_size = sizeof options, .values = c_view(values)};
  for (hopvec_topology* topology : topologies) {
    hopvec_aggregation_plan_destroy(plan);
    ASSERT_TRUE(works(hopvec_aggregation_plan_from_topology(context, topology, {}, &gcn, &plan)));
    hopvec_topology_destroy(topology);
    ASSERT_TRUE(works(hopvec_aggregate(context, plan, c_view(x), c_view(actual), &options)));
    ASSERT_TRUE(works(hopvec_aggregate_values_backward(context, plan, c_view(x), c_view(x),
                                                       c_view(gradient), &options)));
    EXPECT_EQ(actual.values, expected.values);
    EXPECT_EQ(gradient.values, own_gradient);
  }
  row_of[3] = kNodes;
  EXPECT_TRUE(refused("row index 20 at entry 3",
                      hopvec_topology_from_coo(context, &edges, nullptr, &topologies[0])));
}

TEST_F(COperations, KeepsTheNumbersOfASmallTopology) {
  hopvec_topology* given = nullptr;
  hopvec_topology* reordered = nullptr;
  ASSERT_TRUE(works(hopvec_topology_from_csr(context, &rows, nullptr, &given)));
  std::vector<NodeId> old_ids(kNodes, -1);
  std::vector<NodeId> new_ids(kNodes, -1);
  const auto reorder = [&](NodeId* first, std::int64_t nodes) {
    return hopvec_topology_reordered(context, given, first, new_ids.data(), nodes, &reordered);
  };
  EXPECT_TRUE(refused("room for 19 ids", reorder(old_ids.data(), kNodes - 1)));
  EXPECT_TRUE(refused("is null", reorder(nullptr, kNodes)));
  ASSERT_TRUE(works(reorder(old_ids.data(), kNodes)));
  for (NodeId node = 0; node < kNodes; ++node) EXPECT_EQ(old_ids[node], node);
  EXPECT_EQ(new_ids, old_ids);
  hopvec_topology_destroy(given);
  hopvec_topology_destroy(reordered);
}

TEST_F(COperations, TakesOtherIndexWidthsStridesAndBfloat16) {
  const std::vector<std::int32_t> offsets(graph.offsets.begin(), graph.offsets.end());
  const std::vector<std::int64_t> indices(graph.indices.begin(), graph.indices.end());
  rows = {kNodes,         kNodes,       rows.entries, offsets.data(),
          indices.data(), rows.weights, HOPVEC_INT32, HOPVEC_INT64};
  const AggregationPlan own = plan_both(HOPVEC_REDUCE_SUM, Reduce::Sum);
  auto halves = HostMatrix<Bf16>::zeros(kNodes, kWidth);
  convert(cpp, x.view(), halves.view());
  ASSERT_TRUE(works(hopvec_aggregate(context, plan,
                                     {halves.values.data(), kNodes, 2, kWidth, HOPVEC_BFLOAT16},
                                     {actual.values.data(), kNodes, 2, kWidth}, nullptr)));
  aggregate(cpp, own, halves.view().col_block(0, 2), expected.view().col_block(0, 2));
  EXPECT_EQ(actual.values, expected.values);
  EXPECT_TRUE(refused("HOPVEC_FLOAT32",
                      hopvec_aggregate(context, plan, c_view(x), c_view(halves), nullptr)));

  std::vector<float> dots(rows.entries);
  std::vector<float> own_dots(rows.entries);
  ASSERT_TRUE(
      works(hopvec_edge_dot(context, plan, c_view(x), c_view(actual), dots.data(), rows.entries)));
  edge_dot(cpp, own, x.view(), actual.view(), {own_dots.data(), rows.entries});
  EXPECT_EQ(dots, own_dots);
}

TEST_F(COperations, RunsALayerForwardAndBackward) {
  Layer own(cpp, plan_both(HOPVEC_REDUCE_MEAN, Reduce::Mean),
            {kWidth, 0, kWidth, Combine::Concat, {Activation::Tanh, true}});
  const hopvec_layer_options options{.struct_size = sizeof options,
                                     .neighbor_width = kWidth,
                                     .out_width = kWidth,
                                     .activation = HOPVEC_ACTIVATION_TANH,
                                     .normalize = 1};
  hopvec_layer* layer = nullptr;
  ASSERT_TRUE(works(hopvec_layer_create(context, plan, &options, &layer)));
  HostMatrix<> weights = random_matrix(2 * kWidth, kWidth, 3);
  HostMatrix<> bias = random_matrix(1, kWidth, 4);
  const hopvec_layer_arrays inputs{sizeof inputs, c_view(x), c_view(x), c_view(weights),
                                   c_view(bias)};
  const LayerInputs<> own_inputs{x.view(), x.view(), weights.view(), {bias.values.data(), kWidth}};
  ASSERT_TRUE(works(hopvec_layer_forward(context, layer, &inputs, c_view(actual))));
  own.forward(cpp, own_inputs, expected.view());
  EXPECT_EQ(actual.values, expected.values);

  std::array found{x, x, weights, bias};
  std::array wanted = found;
  const hopvec_layer_arrays gradients{sizeof gradients, c_view(found[1]), c_view(found[1]),
                                      c_view(found[2]), c_view(found[3])};
  ASSERT_TRUE(works(hopvec_layer_backward(context, layer, &inputs, c_view(actual), c_view(found[0]),
                                          &gradients)));
  own.backward(
      cpp, own_inputs, expected.view(), wanted[0].view(),
      {wanted[1].view(), wanted[1].view(), wanted[2].view(), {wanted[3].values.data(), kWidth}});
  for (int i = 1; i < 4; ++i) EXPECT_EQ(found[i].values, wanted[i].values);
  hopvec_layer_destroy(layer);
}

TEST_F(COperations, WalksAndTrainsOnTheWalks) {
  hopvec_walk_plan* walk_plan = nullptr;
  ASSERT_TRUE(works(hopvec_walk_plan_create(context, &rows, 0.5, 2, &walk_plan)));
  auto walks = HostMatrix<NodeId>::zeros(30, 8);
  auto own_walks = walks;
  const hopvec_walk_options options{sizeof options, 7, 3};
  ASSERT_TRUE(works(hopvec_random_walks(context, walk_plan, c_view(walks), &options)));
  random_walks(cpp, {cpp, graph.view(), {0.5, 2}}, own_walks.view(), {7, 3});
  EXPECT_EQ(walks.values, own_walks.values);
  hopvec_walk_plan_destroy(walk_plan);

  const std::vector<float> weights(kNodes, 1);
  hopvec_node_distribution* noise = nullptr;
  ASSERT_TRUE(works(hopvec_node_distribution_create(context, weights.data(), kNodes, &noise)));
  HostMatrix<> own_x = x;
  std::array<double, 2> totals{};
  std::array<double, 2> own_totals{};
  const hopvec_skipgram_options rates{.struct_size = sizeof rates, .window = 3, .seed = 5};
  ASSERT_TRUE(works(hopvec_skipgram_update(context, c_view(walks), noise, c_view(actual), c_view(x),
                                           totals.data(), &rates)));
  skipgram_update(cpp, walks.view(), {cpp, weights}, expected.view(), own_x.view(),
                  {own_totals.data(), 2}, {.window = 3, .seed = 5});
  EXPECT_EQ(actual.values, expected.values);
  EXPECT_EQ(totals, own_totals);
  hopvec_node_distribution_destroy(noise);
}

TEST_F(COperations, GivesThePairLossAndItsGradients) {
  const std::vector<NodeId> sources{0, 3, 3};
  const std::vector<NodeId> targets{1, 2, 9};
  const std::vector<float> values{1, 0.5F, 0};
  HostMatrix<NodeId> negatives{3, 1, {4, 5, 6}};
  const hopvec_pairs pairs{sizeof pairs,     3, sources.data(), targets.data(), values.data(),
                           c_view(negatives)};
  const hopvec_pair_tables tables{c_view(x), c_view(x)};
  const hopvec_pair_tables gradients{c_view(actual), c_view(actual)};
  const hopvec_pair_loss_options options{sizeof options, HOPVEC_DECODER_SQUARED_DISTANCE,
                                         HOPVEC_LOSS_LOGISTIC};
  double loss = 0;
  double own_loss = 0;
  ASSERT_TRUE(works(hopvec_pair_loss(context, &pairs, &tables, &gradients, &loss, &options)));
  pair_loss(cpp, {{sources.data(), 3}, {targets.data(), 3}, {values.data(), 3}, negatives.view()},
            {x.view(), x.view()}, {expected.view(), expected.view()}, {&own_loss, 1},
            {Decoder::SquaredDistance, Loss::Logistic});
  EXPECT_GT(loss, 0);
  EXPECT_EQ(loss, own_loss);
  EXPECT_EQ(actual.values, expected.values);
}

}  // namespace
}  // namespace hopvec::test
