// `hopvec check` on back ends with a planted fault.
#include <algorithm>
#include <set>

#include "host/check/check.hpp"
#include "kernels/common/attention.hpp"
#include "kernels/common/candidates.hpp"
#include "kernels/common/elementwise.hpp"
#include "kernels/common/layer.hpp"
#include "kernels/common/optimizer.hpp"
#include "kernels/common/pair_loss.hpp"
#include "kernels/common/sample_neighbors.hpp"
#include "kernels/common/skipgram.hpp"
#include "kernels/common/walk.hpp"
#include "tests/support/backend_test.hpp"

namespace hopvec::test {
namespace {

using namespace kernels;
using Names = std::set<std::string>;

/// Each of its faults is in the family of that name.
class Faulty final : public ReferenceBackend {
 public:
  Faulty(const ContextOptions& options, std::string_view fault)
      : ReferenceBackend(options), fault_(fault) {}

  void edge_dot(const EdgeDotArgs& args) override {
    EdgeDotArgs given = args;
    if (fault_ == "aggregation") --given.rows.csr.rows;  // Which leaves NaN.
    ReferenceBackend::edge_dot(given);
  }
  void fused_layer(const FusedLayerArgs& args) override {
    ReferenceBackend::fused_layer(args);
    if (fault_ == "layer") args.y.data[0] += 0.01F;
  }
  void attention_backward(const AttentionBackwardArgs& args) override {
    AttentionBackwardArgs given = args;
    if (fault_ == "attention") ++given.dropout.key;
    ReferenceBackend::attention_backward(given);
  }
  void random_walks(const WalkArgs& args) override {
    ReferenceBackend::random_walks(args);
    if (fault_ == "walks") args.walks.data[0] ^= 1;
  }
  void sample_neighbors(const SampleNeighborsArgs& args) override {
    SampleNeighborsArgs given = args;
    if (fault_ == "sampling") ++given.key;
    ReferenceBackend::sample_neighbors(given);
  }
  void pair_loss(const PairLossArgs& args) override {
    PairLossArgs given = args;
    if (fault_ == "pair loss") --given.pairs.sources.size;
    ReferenceBackend::pair_loss(given);
  }
  void candidate_softmax(const SoftmaxArgs& args) override {
    SoftmaxArgs given = args;
    if (fault_ == "candidates") given.scale *= 1.1F;
    ReferenceBackend::candidate_softmax(given);
  }
  void skipgram(const SkipGramArgs& args) override {
    if (fault_ == "exception") throw Error("an illegal memory access");
    SkipGramArgs given = args;
    if (fault_ == "skip-gram") --given.options.window;
    if (fault_ == "training") given.options.learning_rate = 0;
    ReferenceBackend::skipgram(given);
  }
  void dropout(const DropoutArgs& args) override {
    DropoutArgs given = args;
    if (fault_ == "dense") std::visit([](auto& typed) { typed.scale = 1; }, given.typed);
    ReferenceBackend::dropout(given);
  }
  void optimize(const OptimizerArgs& args) override {
    OptimizerArgs given = args;
    if (fault_ == "optimizer") given.step = {};
    if (fault_ != "training") ReferenceBackend::optimize(given);
  }

 private:
  std::string_view fault_;
};

check::Opener with_fault(std::string_view fault) {
  return [fault](const ContextOptions& options) {
    return ContextAccess::wrap(std::make_shared<Faulty>(options, fault));
  };
}

std::vector<check::Result> compared(std::string_view fault) {
  return check::compare_kernels(with_fault(fault),
                                [](const ContextOptions& options) { return Context(options); });
}

Names failed(const std::vector<check::Result>& results,
             std::string check::Result::*field = &check::Result::family) {
  Names names;
  for (const check::Result& result : results) {
    if (!result.passed()) names.insert(result.*field);
  }
  return names;
}

TEST(PlantedFault, FailsItsOwnFamilyAndNoOther) {
  const std::vector<check::Result> sound = compared("");
  EXPECT_EQ(failed(sound), Names{});
  Names families;
  for (const check::Result& result : sound) families.insert(result.family);
  for (const std::string& family : families) EXPECT_EQ(failed(compared(family)), Names{family});
}

TEST(PlantedFault, ShowsThroughTheLooseLimitOfTheDefaultSkipGram) {
  EXPECT_EQ(failed(compared("skip-gram"), &check::Result::name),
            (Names{"default, width 128", "default, width 64", "strict fp32", "deterministic"}));
}

TEST(PlantedFault, ThatThrowsIsReportedAndTheRestStillRun) {
  const std::vector<check::Result> results = compared("exception");
  EXPECT_EQ(failed(results), Names{"skip-gram"});
  EXPECT_EQ(failed(results, &check::Result::exception), Names{"an illegal memory access"});
  EXPECT_TRUE(results.back().passed());

  const check::Rates rates = check::measure_rates(with_fault("exception"), {32, 1, 0});
  EXPECT_FALSE(rates.result.passed());
  EXPECT_EQ(rates.measured.size(), 4);
}

TEST(PlantedFault, ThatStopsLearningMissesTheQuality) {
  const auto missed = [](std::string_view fault) {
    return failed(check::train_on_communities(with_fault(fault),
                                              {.nodes = 64, .dimensions = 16, .walk_length = 24}),
                  &check::Result::name);
  };
  EXPECT_EQ(missed(""), Names{});
  EXPECT_EQ(missed("training"), (Names{"DeepWalk", "GCN"}));
}

}  // namespace
}  // namespace hopvec::test
