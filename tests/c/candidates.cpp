#include <algorithm>
#include <cmath>

#include "tests/c/c_test.hpp"

namespace hopvec::test {
namespace {

using CCandidates = CTest;

TEST_F(CCandidates, SearchesAndDifferentiates) {
  HostMatrix<> queries{1, 1, {2}};
  HostMatrix<> candidates{3, 1, {1, 3, 1}};
  const std::int64_t offsets[] = {0, 1};
  const std::int32_t second = 1;
  const std::int32_t last = 2;
  const hopvec_search search{sizeof search, c_view(queries), c_view(candidates),
                             offsets,       &second,         1};
  auto indices = HostMatrix<std::int32_t>::zeros(1, 3);
  auto scores = HostMatrix<>::zeros(1, 3);
  ASSERT_TRUE(works(hopvec_top_k(context, &search, c_view(indices), c_view(scores))));
  EXPECT_EQ(indices.values, (std::vector{0, 2, -1}));
  double rank = 0;
  ASSERT_TRUE(works(hopvec_rank_targets(context, &search, &last, &rank, HOPVEC_TIES_MEAN)));
  EXPECT_EQ(rank, 1.5);

  HostMatrix<> of_queries = queries;
  HostMatrix<> of_candidates = candidates;
  const float bias[] = {0, -4, 0};
  const hopvec_softmax softmax{
      sizeof softmax, c_view(queries), c_view(candidates), &second, {}, bias};
  const hopvec_softmax_gradients gradients{c_view(of_queries), c_view(of_candidates)};
  float loss = 0;
  ASSERT_TRUE(works(hopvec_candidate_softmax(context, &softmax, &gradients, &loss)));
  EXPECT_NEAR(loss, std::log(3.0), 1e-6);
  EXPECT_NEAR(of_queries.values[0], -4.0 / 3, 1e-6);
  EXPECT_NEAR(of_candidates.values[0], 2.0 / 3, 1e-6);
}

TEST_F(CCandidates, TrainsOnTriples) {
  const std::int32_t heads[] = {0, 1, 1};
  const std::int32_t tails[] = {1, 2, 2};
  const std::int32_t kinds[] = {0, 0, 1};
  const hopvec_dataset data{.struct_size = sizeof data,
                            .nodes = 3,
                            .edges = 3,
                            .sources = heads,
                            .targets = tails,
                            .relations = kinds};
  const hopvec_train_options options{sizeof options, "dimensions=4 epochs=2"};
  hopvec_model* model = nullptr;
  ASSERT_TRUE(works(hopvec_train(context, "complex", &data, &options, &model, nullptr)));
  hopvec_model_info info{sizeof info};
  EXPECT_TRUE(works(hopvec_model_describe(model, &info)));
  EXPECT_EQ(info.relations, 2);
  std::vector<float> relations(8);
  EXPECT_TRUE(works(hopvec_model_relations(model, {relations.data(), 2, 4})));
  EXPECT_EQ(std::ranges::count(relations, 0.0F), 0);
  EXPECT_NE(hopvec_model_relations(model, {relations.data(), 1, 4}), HOPVEC_OK);
  hopvec_model_destroy(model);
}

}  // namespace
}  // namespace hopvec::test
