#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using EdgeDot = BackendTest;
using Values = std::vector<float>;

Values dots(Context& context, const Csr& csr, const HostMatrix<>& a, const HostMatrix<>& b,
            Layout layout = Layout::Packed) {
  const std::int64_t entries = std::ssize(csr.indices);
  GuardedMatrix out(context, random_matrix(1, entries, 3));
  edge_dot(context, AggregationPlan(context, csr.view(), {.backward = false}),
           GuardedMatrix(context, a, layout).view(), GuardedMatrix(context, b, layout).view(),
           {out.view().data, entries, context.device()});
  return out.read().values;
}

TEST_F(EdgeDot, GivesKnownValuesInTheOrderGivenAndIgnoresWeights) {
  Csr csr = csr_of(3, {{1}, {}, {2, 0, 2}});
  csr.weights = {5, 5, 5, 5};
  EXPECT_EQ(dots(tested, csr, {3, 2, {1, 2, 9, 9, -1, 3}}, {3, 2, {1, 0, 0, 1, 2, 2}}),
            (Values{2, 4, -1, 4}));
}

TEST_F(EdgeDot, AcceptsEmptyShapes) {
  EXPECT_EQ(dots(tested, csr_of(2, {{1, 0}}), {1, 0}, {2, 0}), Values(2, 0));
  EXPECT_EQ(dots(tested, csr_of(1, {{}}), {1, 1, {1}}, {1, 1, {1}}), Values{});
}

TEST_F(EdgeDot, MatchesTheReferenceAtEveryWidth) {
  const Csr csr = rows_of_lengths({0, 3, 4, 5, 9}, 13);
  for (const int width : widths_up_to(512)) {
    const HostMatrix<> a = random_matrix(csr.rows, width, 1);
    const HostMatrix<> b = random_matrix(csr.cols, width, 2);
    for (const Layout layout : {Layout::Padded, Layout::Unaligned}) {
      EXPECT_TRUE(near(dots(tested, csr, a, b, layout), dots(reference, csr, a, b), 1e-5)) << width;
    }
  }
}

TEST_F(EdgeDot, MatchesTheReferenceAroundEachLengthAndNumberOfRows) {
  const auto expect_parity = [&](const std::vector<int>& lengths, int width) {
    const Csr csr = rows_of_lengths(lengths, 13);
    const HostMatrix<> a = random_matrix(csr.rows, width, 1);
    const HostMatrix<> b = random_matrix(csr.cols, width, 2);
    EXPECT_TRUE(near(dots(tested, csr, a, b), dots(reference, csr, a, b), 1e-5))
        << csr.rows << " rows at width " << width;
  };
  for (const int width : {4, 20}) expect_parity(lengths_up_to(2 * chunk_length(tested)), width);
  for (const int rows : around_powers_of_two(8, 64)) expect_parity(std::vector(rows, 1), 4);
  for (const int entries : around({8192})) expect_parity({entries}, 1);  // A CPU's run.
}

TEST_F(EdgeDot, MatchesTheReferenceOnAHub) {
  const Csr csr = random_csr({.rows = 40, .cols = 30, .hub_rows = {9000}});
  const HostMatrix<> a = random_matrix(csr.rows, 8, 1);
  const HostMatrix<> b = random_matrix(csr.cols, 8, 2);
  EXPECT_TRUE(near(dots(tested, csr, a, b), dots(reference, csr, a, b), 1e-5));
}

TEST_F(EdgeDot, NamesTheFaultInBadArguments) {
  const Csr csr = csr_of(2, {{1}, {0}});
  const AggregationPlan plan(tested, csr.view());
  const Matrix<> a(tested, 2, 4);
  Buffer<float> out(tested, 2);
  EXPECT_TRUE(fails_with("b is 2 x 3, but must be 2 x 4", [&] {
    edge_dot(tested, plan, a.view(), a.view().col_block(0, 3), out.view());
  }));
  EXPECT_TRUE(fails_with("out has 1 elements, but must have 2", [&] {
    edge_dot(tested, plan, a.view(), a.view(), out.view().subspan(0, 1));
  }));
  EXPECT_TRUE(fails_with("the topology adds self-loops", [&] {
    edge_dot(tested, AggregationPlan(tested, csr.view(), {Reduce::Gcn}), a.view(), a.view(),
             out.view());
  }));
}

}  // namespace
}  // namespace hopvec::test
