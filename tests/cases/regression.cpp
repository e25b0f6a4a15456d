#include <cmath>

#include "hopvec/hopvec.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Regression = BackendTest;

Dataset with_numbers(Dataset data, double offset = 0, double unit = 1) {
  for (const NodeId label : data.labels.indices) data.targets.push_back(offset + unit * label);
  data.labels = {};
  return data;
}

Method small(Method classifier, int epochs) {
  std::get<AggregationEncoder>(classifier.encoder).widths = {8};
  classifier.epochs = epochs;
  return regression(classifier);
}

TEST_F(Regression, SquaredErrorSumsTheListedRows) {
  const Matrix<> estimates(tested, HostMatrix<>{3, 2, {1, 2, 3, 4, 5, 6}}.view());
  const Matrix<> targets(tested, HostMatrix<>{3, 2, {0, 4, NAN, NAN, 5, 3}}.view());
  const Buffer<NodeId> rows(tested, std::vector{2, 0});
  Matrix<> gradient(tested, 3, 2);
  Buffer<double> totals(tested, kTotalCount);
  squared_error(tested, estimates.view(), targets.view(), rows.view(), gradient.view(),
                totals.view());
  EXPECT_EQ(to_host(tested, totals.view()), (std::vector<double>{14, 0, 0, 0}));
  EXPECT_EQ(to_host(tested, gradient.view()).values, (std::vector<float>{1, -2, 0, 0, 0, 3}));
}

TEST_F(Regression, ReportsTheErrorOfItsOwnEstimates) {
  Method sampled = small(sage(), 15);
  sampled.sampling = {{4, 4}, 10};
  Method of_graphs = regression(gin());
  std::get<AggregationEncoder>(of_graphs.encoder).widths = {16, 16};
  of_graphs.epochs = 60;
  for (const auto& [method, labelled] :
       {std::pair(small(sage(), 30), communities()), std::pair(sampled, communities()),
        std::pair(of_graphs, stars_and_paths(12))}) {
    const Dataset data = with_numbers(labelled, 1e9, 50);
    Trainer trainer(tested, method, data);
    const TrainingReport report = trainer.fit();
    const std::vector<double> estimates =
        trainer.model().estimates(tested, data.graph, data.features, data.subgraphs);
    const auto count = static_cast<double>(data.split.train.size());
    double mean = 0;
    for (const NodeId row : data.split.train) mean += data.targets[row] / count;
    double errors = 0;
    double spread = 0;
    for (const NodeId row : data.split.train) {
      errors += std::pow(estimates[row] - data.targets[row], 2);
      spread += std::pow(mean - data.targets[row], 2);
    }
    EXPECT_NEAR(report.train_fit.value().rmse, std::sqrt(errors / count), 1e-3);
    EXPECT_NEAR(report.train_fit.value().r2, 1 - errors / spread, 1e-4);
    EXPECT_GT(report.train_fit.value().r2, 0.5);
    EXPECT_FALSE(report.train_accuracy.has_value());
    EXPECT_TRUE(fails_with("is a regression", [&] {
      std::ignore = trainer.model().predict(tested, data.graph, data.features);
    }));
  }
}

TEST_F(Regression, IgnoresTheUnitAndTheTestTargets) {
  const Dataset plain = with_numbers(communities());
  Dataset other = with_numbers(communities(), -4096, 1.0 / 1024);
  for (const NodeId row : other.split.test) other.targets[row] = row;
  const auto fit = [&](const Dataset& data) {
    return Trainer(tested, small(gcn(), 3), data).fit().validation_fit.value().r2;
  };
  EXPECT_NEAR(fit(plain), fit(other), 1e-5);
}

TEST_F(Regression, NamesTargetsThatAreOfNoUse) {
  Dataset data = with_numbers(communities(), 0.1, 0);
  const auto start = [&] { Trainer(tested, small(gcn(), 1), data); };
  EXPECT_TRUE(fails_with("every training target is 0.1", start));
  data.targets[data.split.test.front()] = NAN;
  EXPECT_TRUE(fails_with("is nan", start));
  data.targets.clear();
  EXPECT_TRUE(fails_with("0 targets for 60 nodes", start));
}

}  // namespace
}  // namespace hopvec::test
