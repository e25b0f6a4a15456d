#include "tests/c/c_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using CAttention = CTest;

TEST_F(CAttention, GivesWhatCppGivesInBothPasses) {
  constexpr int kNodes = 12;
  constexpr int kWidth = 6;
  const Csr graph = random_csr({.rows = kNodes, .cols = kNodes});
  const hopvec_csr rows = c_view(graph);
  hopvec_aggregation_plan* plan = nullptr;
  ASSERT_TRUE(works(hopvec_aggregation_plan_create(context, &rows, nullptr, &plan)));
  HostMatrix<> x = random_matrix(kNodes, kWidth, 1);
  HostMatrix<> weights = random_matrix(1, kWidth, 2);
  HostMatrix<> statistics = random_matrix(kNodes, 4, 3);
  struct Results {
    HostMatrix<> out, of_queries, of_values, of_weights, coefficients;
  };
  Results found{x, x, x, weights, random_matrix(rows.entries, 2, 4)};
  Results expected = found;

  const std::uint64_t counter = 4;
  const hopvec_attention_options options{.struct_size = sizeof options,
                                         .score = HOPVEC_SCORE_GATV2,
                                         .heads = 2,
                                         .zero_slope = 1,
                                         .dropout = 0.5F,
                                         .seed = 3,
                                         .step = 1,
                                         .step_counter = &counter};
  const hopvec_attention_arrays inputs{sizeof inputs, c_view(x), {}, c_view(x), c_view(weights)};
  const hopvec_attention_arrays gradients{sizeof gradients,
                                          c_view(found.of_queries),
                                          {},
                                          c_view(found.of_values),
                                          c_view(found.of_weights)};
  ASSERT_TRUE(works(hopvec_attention(context, plan, &inputs, c_view(found.out), c_view(statistics),
                                     c_view(found.coefficients), &options)));
  ASSERT_TRUE(works(hopvec_attention_backward(context, plan, &inputs, c_view(x), c_view(statistics),
                                              {}, &gradients, &options)));
  EXPECT_TRUE(
      refused("queries is 12 x 6, but must be 12 x 1",
              hopvec_attention(context, plan, &inputs, c_view(found.out), {}, {}, nullptr)));
  hopvec_aggregation_plan_destroy(plan);

  const AggregationPlan own(cpp, graph.view());
  const AttentionOptions own_options{AttentionScore::Gatv2, 2, 0, 1, 0.5F, {3, 0, {5}}};
  const AttentionInputs own_inputs{x.view(), {}, x.view(), {weights.values.data(), kWidth}};
  attention(cpp, own, own_inputs,
            {expected.out.view(), statistics.view(), expected.coefficients.view()}, own_options);
  attention_backward(cpp, own, own_inputs, {x.view(), statistics.view()},
                     {expected.of_queries.view(),
                      {},
                      expected.of_values.view(),
                      {expected.of_weights.values.data(), kWidth}},
                     own_options);
  for (const auto result : {&Results::out, &Results::of_queries, &Results::of_values,
                            &Results::of_weights, &Results::coefficients}) {
    EXPECT_EQ((found.*result).values, (expected.*result).values);
  }
}

}  // namespace
}  // namespace hopvec::test
