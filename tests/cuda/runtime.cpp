#include "hopvec/ops/dense.hpp"
#include "tests/cuda/stream_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using CudaRuntime = StreamTest;

TEST_F(CudaRuntime, NamesADeviceThatDoesNotExist) {
  EXPECT_TRUE(fails_with("there is no device cuda:99", [] {
    tested_context({.device = {DeviceKind::Cuda, 99}});
  }));
}

// Large enough for cuBLAS to choose tensor cores where it may.
TEST_F(CudaRuntime, ProductsRoundTheirInputsOnlyIfAllowed) {
  constexpr int kSize = 512;
  const auto product = [](Precision precision) {
    Context context = tested_context({.precision = precision});
    const auto filled = [&](float value) {
      return Matrix<>(context,
                      HostMatrix<>{kSize, kSize, std::vector(kSize * kSize, value)}.view());
    };
    Matrix<> out(context, kSize, kSize);
    matmul(context, filled(1 + 0x1p-13F).view(), filled(1).view(), out.view());
    return to_host(context, out.view())(0, 0);
  };
  EXPECT_EQ(product(Precision::StrictFp32), kSize * (1 + 0x1p-13F));
  EXPECT_EQ(product(Precision::Tf32), kSize);
}

TEST_F(CudaRuntime, TuningTakesOnlyKnownNamesAndCandidates) {
  kernels::Backend& backend = backend_of(tested);
  for (const kernels::TuningChoice& choice : backend.tuning_choices()) {
    EXPECT_EQ(std::ranges::count(choice.candidates, choice.value), 1) << choice.name;
    EXPECT_TRUE(fails_with("not a candidate", [&] { backend.tune(choice.name, -1); }));
    backend.tune(choice.name, choice.candidates.back());
  }
  for (const kernels::TuningChoice& choice : backend.tuning_choices()) {
    EXPECT_EQ(choice.value, choice.candidates.back()) << choice.name;
  }
  EXPECT_TRUE(fails_with("no tuning choice named speed", [&] { backend.tune("speed", 11); }));
}

}  // namespace
}  // namespace hopvec::test
