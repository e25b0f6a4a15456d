// The CPU back end, and the public ways to give a communicator.
#include "hopvec/hopvec.h"
#include "tests/processes/ranks.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {

// NOLINTNEXTLINE(performance-unnecessary-value-param): other back ends change the options.
Context rank_context(ContextOptions options) {
  return Context(options);
}

// MPI joins the CPUs already.
void link_devices(Job& /*job*/) {}

namespace {

using Communicators = Ranks;

TEST_F(Communicators, TheRanksOfEachTrainTheirOwnJob) {
  Context context(kOptions);
  const bool in_pair = job->rank() < 2;
  const Dataset data = communities({in_pair ? 300 : 200});
  Trainer trainer(context, small_deepwalk(16, {20, 10, 3}), data,
                  {.communicator = communicator_of(2)});
  trainer.fit();
  const HostMatrix<> embeddings = trainer.embeddings();
  EXPECT_GE(neighbor_agreement(embeddings, data.labels), 0.9);
  const std::vector<float> corners = job->gather(embeddings(0, 0));
  EXPECT_EQ(corners[0], corners[1]);
  EXPECT_TRUE(fails_with("is no communicator",
                         [&] { Trainer(context, deepwalk(), data, {.communicator = 1 << 20}); }));
}

TEST_F(Communicators, CTrainsOneModelAndOneRankStopsAll) {
  hopvec_context* context = nullptr;
  ASSERT_EQ(hopvec_context_create(nullptr, &context), HOPVEC_OK);
  const std::vector<std::int32_t> sources{0, 1, 2, 3};
  const std::vector<std::int32_t> targets{1, 2, 3, 0};
  const hopvec_dataset data{.struct_size = sizeof data,
                            .nodes = 4,
                            .edges = 4,
                            .sources = sources.data(),
                            .targets = targets.data()};
  hopvec_train_options options{.struct_size = sizeof options, .settings = "dimensions=4"};
  const auto train = [&] {
    hopvec_model* model = nullptr;
    auto vectors = HostMatrix<>::zeros(4, 4);
    if (hopvec_train(context, "deepwalk", &data, &options, &model, nullptr) == HOPVEC_STOPPED) {
      return HostMatrix<>();
    }
    EXPECT_EQ(hopvec_model_embed(context, model, &data, {vectors.values.data(), 4, 4}), HOPVEC_OK)
        << hopvec_last_error();
    hopvec_model_destroy(model);
    return vectors;
  };
  const HostMatrix<> alone = train();
  options.use_communicator = 1;
  options.communicator = communicator_of();
  const HostMatrix<> together = train();
  expect_the_same_on_all(together);
  EXPECT_NE(together.values, alone.values);
  if (job->rank() == 1) options.progress = [](void*, std::int64_t, std::int64_t) { return 0; };
  EXPECT_EQ(train().rows, 0);
  hopvec_context_destroy(context);
}

}  // namespace
}  // namespace hopvec::test
