// Every way to run a gather gives the same bits.
#include "hopvec/ops/tune.hpp"

#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/sparse/plan_steps.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using namespace kernels;

class Tune : public BackendTest {
 protected:
  Csr csr = random_csr({.rows = 40, .cols = 50, .hub_rows = {1100}, .weighted = true});
};

TEST_F(Tune, EveryChoiceKeepsTheBits) {
  const AggregationPlan plan(tested, csr.view());
  Backend& backend = backend_of(tested);
  for (const auto& [width, reduction] : {std::pair{256, Reduction::Mean}, {261, Reduction::Max}}) {
    const HostMatrix<> values = random_matrix(csr.cols, width, 1);
    const Matrix<> wide(tested, values.view());
    const Bf16Matrix narrow(tested, values);
    for (const kernels::Features& x : {kernels::Features(wide.view()), {narrow.view()}}) {
      AggregateArgs args{data_of(plan).forward.rows, reduction, x, {}, true};
      const auto run = [&] {
        GuardedMatrix out(tested, random_matrix(csr.rows, width, 2));
        Matrix<std::int32_t> argmax(tested, reduction == Reduction::Max ? csr.rows : 0, width);
        args.out = out.view();
        args.argmax = argmax.view();
        backend.aggregate(args);
        return std::pair(out.read().values, to_host(tested, argmax.view()).values);
      };
      const auto by_rule = run();
      const std::vector<GatherChoice> choices = backend.gather_choices(args);
      EXPECT_TRUE(choices.size() >= 2 && choices.size() <= 4) << choices.size();
      for (const GatherChoice& choice : choices) {
        args.choice = choice;
        EXPECT_TRUE(run() == by_rule) << width << ", slices of " << choice.slice_bytes;
      }
    }
  }
}

TEST_F(Tune, ListsEachPassOnceAndChangesNoResult) {
  constexpr int kWidth = 128;
  const AggregationPlan plan(tested, csr.view(), {Reduce::Mean});
  const Matrix<> x(tested, random_matrix(csr.cols, kWidth, 1).view());
  const auto result = [&] {
    Matrix<> out(tested, csr.rows, kWidth);
    aggregate(tested, plan, x.view(), out.view());
    return to_host(tested, out.view()).values;
  };
  const auto before = result();
  const std::vector<TunedGather> tuned = tune(tested, plan, kWidth);
  ASSERT_EQ(tuned.size(), 2);
  EXPECT_TRUE(!tuned[0].backward && tuned[1].backward);
  EXPECT_EQ(tuned[0].width, kWidth);
  EXPECT_TRUE(tune(tested, plan, kWidth).empty());
  EXPECT_EQ(result(), before);
  EXPECT_TRUE(fails_with("width must be positive", [&] { tune(tested, plan, 0); }));
}

TEST_F(Tune, TimesTheTypeOfGradientThatALayerGathers) {
  for (const Precision precision : {Precision::StrictFp32, Precision::Bf16}) {
    Context context = tested_context({.precision = precision});
    const auto tuned = tune(context, AggregationPlan(context, csr.view()), 256, {.bf16 = true});
    ASSERT_EQ(tuned.size(), 2);
    EXPECT_TRUE(tuned[0].bf16);
    EXPECT_EQ(tuned[1].bf16, precision == Precision::Bf16);
  }
}

TEST_F(Tune, AHashSeesAnyOneBitAndASwap) {
  HostMatrix<> values = random_matrix(70, 9, 1);
  Matrix<> matrix(tested, values.view());
  Buffer<std::uint64_t> hashes(tested, std::vector<std::uint64_t>(values.rows + 1));
  run_step(tested, HashRows{values.rows, matrix.view(), hashes.data()});
  values(3, 8) = -values(3, 8);
  values(40, 0) = std::nextafter(values(40, 0), 2.0F);
  std::swap(values(69, 1), values(69, 2));
  copy(tested, values.view(), matrix.view());
  run_step(tested,
           HashRows{values.rows, matrix.view(), hashes.data(), hashes.data() + values.rows});
  EXPECT_EQ(to_host(tested, hashes.view()).back(), 3);
}

}  // namespace
}  // namespace hopvec::test
