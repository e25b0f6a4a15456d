#include "host/model/feature_scaling.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "hopvec/trainer.hpp"
#include "host/model/features.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/features.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();

HostMatrix<> scaled(const Features& features) {
  return dense_features(features, fit_scaling(features));
}

/// A measurement, a sparse amount, a constant, and `words` columns of which each node has two.
HostMatrix<> mixed(std::int64_t rows, int words) {
  auto x = HostMatrix<>::zeros(rows, 3 + words);
  for (std::int64_t row = 0; row < rows; ++row) {
    x(row, 0) = static_cast<float>(row * 37 % 101);
    x(row, 1) = static_cast<float>(row % 5 == 0 ? row % 7 : 0);
    x(row, 2) = 3;
    x(row, 3 + row % words) = x(row, 3 + (row + 1) % words) = 1;
  }
  return x;
}

/// Each column in a unit of its own, and from a zero of its own.
HostMatrix<> converted(HostMatrix<> x) {
  constexpr std::pair<float, float> kUnits[] = {{1, 1990},     {86400 * 64, 1.7e9F}, {1e-5F, 0},
                                                {3e4F, -5e4F}, {1e-30F, 1e-29F},     {1e30F, 0}};
  for (std::size_t at = 0; at < x.values.size(); ++at) {
    const auto [unit, offset] = kUnits[at % x.cols % std::size(kUnits)];
    x.values[at] = x.values[at] * unit + offset;
  }
  return x;
}

TEST(FeatureScaling, DependsOnNoUnitOffsetOrContainer) {
  for (const auto& [rows, words] : {std::pair(200, 4), {200, 40}, {20'000, 4}}) {
    const HostMatrix<> x = mixed(rows, words);
    EXPECT_TRUE(near(scaled(converted(x)), scaled(x), 1e-4));
    EXPECT_EQ(scaled(sparse_features(x)).values, scaled(x).values);
    EXPECT_EQ(scaled(sparse_features(converted(x))).values, scaled(converted(x)).values);
    EXPECT_EQ(are_sparse(converted(x), fit_scaling(converted(x))), words == 40);
  }
}

TEST(FeatureScaling, GivesEachKindOfColumnItsValues) {
  const HostMatrix<> x{5, 4, {1, 7, 2, 9, 3, 5, 2, 9, 1, 5, 2, 9, 5, 7, -1, 9, kMissing, 7, 6, 9}};
  const float spread = std::sqrt(2.75F);
  const float size = std::sqrt(12.5F);
  EXPECT_TRUE(near(
      scaled(x),
      {5,
       4,
       {-1.5F / spread, 1, 0, 0, 0.5F / spread, 0, 0, 0, -1.5F / spread, 0, 0, 0, 2.5F / spread, 1,
        -3 / size,      0, 0, 1, 4 / size,      0}},
      1e-6));
  EXPECT_EQ(scaled(HostMatrix<>{2, 2, {0, 1e20F, 0, 1e20F}}).values, std::vector<float>(4, 1));
}

TEST(FeatureScaling, ABagOfWordsIsDividedByItsRowSums) {
  auto x = HostMatrix<>::zeros(50, 40);
  for (int row = 1; row < x.rows; ++row) {
    for (int word = 0; word <= row % 4; ++word) x(row, (row + 7 * word) % x.cols) = 1;
  }
  EXPECT_EQ(scaled(x).values, dense_features(x, {.rows = RowDivisor::Sum}).values);
  EXPECT_EQ(fit_row_sums(x).rows, RowDivisor::Sum);
  x(0, 0) = -1;
  EXPECT_EQ(fit_row_sums(x).rows, RowDivisor::None);
}

TEST(FeatureScaling, AnOutlierLeavesTheRestAlone) {
  HostMatrix<> x = mixed(200, 4);
  const HostMatrix<> before = scaled(x);
  x(0, 0) = -1e12F;
  const HostMatrix<> after = scaled(x);
  EXPECT_EQ(after(1, 0), before(1, 0));
  EXPECT_GT(after(0, 0), -30);
  EXPECT_LT(after(0, 0), -4);
}

TEST(FeatureScaling, EveryNetworkLearnsTheSameInAnyUnits) {
  Context context({.threads = 1});
  Dataset data = communities({});
  Dataset other = data;
  other.features = converted(std::get<HostMatrix<>>(data.features));
  Method sampled = sage();
  sampled.sampling.fanout = {3, 3};
  for (Method method : {gcn(), sage(Aggregator::Max), gnn(), unsupervised_sage(), sampled}) {
    method.epochs = 2;
    Trainer trainer(context, method, data);
    Trainer in_other_units(context, method, other);
    EXPECT_NEAR(in_other_units.fit().loss, trainer.fit().loss, 1e-3);
    EXPECT_TRUE(near(in_other_units.model().embed(context, other.graph, other.features),
                     in_other_units.embeddings(), 1e-5));
  }
}

TEST(FeatureScaling, WithoutItValuesPassAsTheyAreAndGapsAreRefused) {
  Context context({.threads = 1});
  Dataset data = communities({});
  Method method = gcn();
  std::get<AggregationEncoder>(method.encoder).scale_features = false;
  const HostMatrix<> plain = Trainer(context, method, data).embeddings();
  HostMatrix<>& x = std::get<HostMatrix<>>(data.features);
  for (float& value : x.values) value *= 2;
  HostMatrix<> doubled = Trainer(context, method, data).embeddings();
  for (float& value : doubled.values) value /= 2;
  EXPECT_EQ(doubled.values, plain.values);
  x(4, 1) = kMissing;
  EXPECT_TRUE(
      fails_with("feature 1 of node 4 is missing", [&] { Trainer(context, method, data); }));
}

}  // namespace
}  // namespace hopvec::test
