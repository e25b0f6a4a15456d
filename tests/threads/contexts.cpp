// Separate contexts on separate threads, under ThreadSanitizer. Each has one OpenMP thread, because
// the sanitizer does not see how libgomp synchronises.
#include <gtest/gtest.h>

#include <future>

#include "tests/support/datasets.hpp"
#include "tests/support/every_operation.hpp"

namespace hopvec::test {
namespace {

Context own_context() {
  return Context({.threads = 1, .deterministic = true});
}

template <typename Job>
void expect_same_on_many_threads(const Job& job) {
  std::vector<std::future<std::vector<float>>> runs(3);
  for (auto& run : runs) run = std::async(std::launch::async, job);
  const std::vector<float> expected = job();
  for (auto& run : runs) EXPECT_EQ(run.get(), expected);
}

TEST(Threads, RunEveryOperationOnSharedPlans) {
  Context maker = own_context();
  const Csr graph = EveryOperation::graph();
  const AggregationPlan sums(maker, graph.view());
  const WalkPlan walks(maker, graph.view(), {0.5, 2});
  expect_same_on_many_threads([&] {
    EveryOperation operations(own_context(), sums, walks);
    for (int i = 0; i < 3; ++i) operations.step();
    return operations.state();
  });
}

TEST(Threads, TrainOnOneDatasetAndEmbedWithOneModel) {
  const Dataset data = communities({.nodes = 30});
  Method walks = node2vec({1, 0.5});
  walks.similarity = WalkSimilarity{10, 1, 3, {1, 0.5}};
  for (Method method : {walks, sage(), gcn(), gnn(), line(), netmf(), sdne(), roles()}) {
    method.epochs = std::min(method.epochs, 2);
    if (auto* table = std::get_if<LookupEncoder>(&method.encoder)) table->dimensions = 8;
    const auto train = [&] {
      Context context = own_context();
      Trainer trainer(context, method, data);
      trainer.fit();
      return trainer.model();
    };
    const auto embed = [&](const Model& model) {
      Context context = own_context();
      return model.embed(context, data.graph, data.features).values;
    };
    expect_same_on_many_threads([&] { return embed(train()); });
    expect_same_on_many_threads([&, model = train()] { return embed(model); });
  }
}

// Shows that the library itself is instrumented.
TEST(Threads, TheSanitizerReportsAContextThatTwoThreadsShare) {
  const auto share_a_context = [] {
    Context context = own_context();
    const auto allocate = [&] { return Buffer<float>(context, 1); };
    auto first = std::async(std::launch::async, allocate);
    auto second = std::async(std::launch::async, allocate);
    first.wait();
    second.wait();
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(share_a_context(), "data race");
}

}  // namespace
}  // namespace hopvec::test

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" HOPVEC_API const char* __tsan_default_options() {
  return "halt_on_error=1";
}
