// When gathers are timed, and which way is kept, on a back end whose default way is slow.
#include "host/sparse/gather_tuner.hpp"

#include <chrono>
#include <thread>

#include "hopvec/hopvec.hpp"
#include "kernels/common/matmul.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

using namespace kernels;

constexpr GatherChoice kFast{.slice_bytes = 256};

class TwoWays final : public ReferenceBackend {
 public:
  using ReferenceBackend::ReferenceBackend;

  void clear(MatrixView<float> out) {
    zero({reinterpret_cast<std::byte*>(out.data), out.rows, 4 * out.cols, 4 * out.stride});
  }

  [[nodiscard]] bool is_recording() const override { return recording; }
  [[nodiscard]] std::vector<GatherChoice> gather_choices(
      const AggregateArgs& /*args*/) const override {
    return {{}, kFast};
  }
  void matmul(const MatmulArgs& args) override {
    std::visit([&](const auto& product) { clear(product.out); }, args.typed);
  }
  void aggregate(const AggregateArgs& args) override {
    ++gathers;
    took_fast = args.choice == kFast;
    if (args.choice && !took_fast && timing().made.empty()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    clear(args.out);
    args.out.data[0] = took_fast && fast_is_wrong ? 2 : 1;
  }

  bool recording = false;
  bool fast_is_wrong = false;
  bool took_fast = false;
  int gathers = 0;
};

class GatherTuning : public ::testing::Test {
 protected:
  static constexpr int kNodes = 16;
  static constexpr int kLargeWidth = 1024;

  AggregationPlan plan(const TopologyOptions& options = {.reused = true}) {
    const std::vector<NodeId> ends(1 << 17, 1);
    const Span<const NodeId> span{ends.data(), std::ssize(ends)};
    return {context, Topology::from_coo(context, kNodes, kNodes, span, span, options), {}};
  }

  /// Returns the gathers that the calls took.
  int call(const AggregationPlan& over, int times, int width = kLargeWidth, bool adds = false) {
    const auto x = HostMatrix<>::zeros(kNodes, width);
    out = x;
    backend->gathers = 0;
    for (int i = 0; i < times; ++i) aggregate(context, over, x.view(), out.view(), {adds});
    return backend->gathers;
  }

  std::shared_ptr<TwoWays> backend = std::make_shared<TwoWays>(ContextOptions{});
  Context context = ContextAccess::wrap(backend);
  HostMatrix<> out;
};

TEST_F(GatherTuning, WaitsUntilItIsRepaidAndThenKeepsTheFastest) {
  const AggregationPlan large = plan();
  EXPECT_EQ(call(large, 300), 300) << "a C++ program did not ask for it";
  const TuningScope scope(context, Timing::OnceRepaid);
  EXPECT_EQ(call(large, kCallsThatRepayTuning), kCallsThatRepayTuning);
  EXPECT_FALSE(backend->took_fast);
  EXPECT_LE(call(large, 1) - 1, kCallsThatRepayTuning / 20);
  ASSERT_EQ(backend->timing().made.size(), 1);
  EXPECT_EQ(backend->timing().made[0].choice, "256-byte slices");
  EXPECT_EQ(call(large, 300), 300);
  EXPECT_TRUE(backend->took_fast);
  call(large, 1, 2 * kLargeWidth);
  EXPECT_FALSE(backend->took_fast);
}

TEST_F(GatherTuning, LeavesAloneWhatIsSmallUsedOnceAddedOrRecorded) {
  const TuningScope scope(context, Timing::AtOnce);
  const AggregationPlan large = plan();
  EXPECT_EQ(call(large, 1, kLargeWidth - 1), 1);
  EXPECT_EQ(call(plan({}), 1), 1);
  EXPECT_EQ(call(large, 1, kLargeWidth, true), 1);
  backend->recording = true;
  EXPECT_EQ(call(large, 1), 1);
  EXPECT_THROW(tune(context, large, kLargeWidth), Error);
  backend->recording = false;
  EXPECT_GT(call(large, 1), 1);
}

TEST_F(GatherTuning, DropsAWayThatDisagrees) {
  const TuningScope scope(context, Timing::AtOnce);
  backend->fast_is_wrong = true;
  const AggregationPlan large = plan();
  call(large, 1);
  EXPECT_EQ(out(0, 0), 1);
  call(large, 1);
  EXPECT_FALSE(backend->took_fast);
}

TEST_F(GatherTuning, IsSkippedIfThereIsNoRoomForIt) {
  const AggregationPlan large = plan();
  backend = std::make_shared<TwoWays>(ContextOptions{.memory_limit = 1});
  context = ContextAccess::wrap(backend);
  const TuningScope scope(context, Timing::AtOnce);
  EXPECT_EQ(call(large, 1), 1);
  EXPECT_EQ(out(0, 0), 1);
}

TEST_F(GatherTuning, ATrainerDoesItForALongRunUnlessToldNotTo) {
  constexpr NodeId kClique = 363;  // Its entries times kLargeWidth are just enough.
  Dataset data = communities({.nodes = kClique});
  EdgeList edges{kClique};
  for (NodeId pair = 0; pair < kClique * kClique; ++pair) {
    edges.sources.push_back(pair / kClique);
    edges.targets.push_back(pair % kClique);
  }
  data.graph = Graph(edges);
  data.features = HostMatrix<>{kClique, kLargeWidth, std::vector<float>(kClique * kLargeWidth, 1)};
  Method method = gcn();
  auto& encoder = std::get<AggregationEncoder>(method.encoder);
  encoder.widths = {4};
  encoder.aggregator = Aggregator::Max;  // So that it aggregates before it narrows.
  encoder.scale_features = false;
  const auto tuned_in_first_step = [&](int epochs, bool allowed) {
    Context own = ContextAccess::wrap(std::make_shared<TwoWays>(ContextOptions{.tune = allowed}));
    method.epochs = epochs;
    return Trainer(own, method, data).fit([](const Progress&) { return false; }).tuned.size();
  };
  EXPECT_EQ(tuned_in_first_step(kCallsThatRepayTuning, true), 1);
  EXPECT_EQ(tuned_in_first_step(kCallsThatRepayTuning - 1, true), 0);
  EXPECT_EQ(tuned_in_first_step(kCallsThatRepayTuning, false), 0);

  // Each of an epoch's batches of edges encodes the whole graph.
  Method on_edges = unsupervised_sage();
  on_edges.similarity = EdgeSimilarity{};
  on_edges.encoder = method.encoder;
  on_edges.batch_pairs = 1000;
  method = on_edges;
  EXPECT_EQ(tuned_in_first_step(1, true), 0);
  EXPECT_EQ(tuned_in_first_step(2, true), 1);
}

}  // namespace
}  // namespace hopvec::test
