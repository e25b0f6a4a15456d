// Rare classes, scores by class, and the weight decay that follows from the number of labels.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "hopvec/trainer.hpp"
#include "host/graph/generate.hpp"
#include "host/training/objectives/class_scores.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

constexpr int kWidth = 4;
constexpr NodeId kRare = 1;

/// Every 40th node is rare, and is `shift` deviations out in its first feature. The edges say
/// nothing. The test part is large, so that its F1 is steady.
Dataset rare_nodes(NodeId nodes, float shift = 2.8F) {
  Dataset data{Graph(planted_partition({.nodes = nodes, .mean_degree = 6}).edges)};
  std::mt19937 random(0);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  std::normal_distribution<float> normal;
  auto features = HostMatrix<>::zeros(nodes, kWidth);
  for (float& value : features.values) value = normal(random);
  std::vector<std::vector<NodeId>> labels(nodes, {0});
  const std::array parts{&data.split.train, &data.split.validation, &data.split.test};
  for (NodeId node = 0; node < nodes; ++node) {
    parts[node % parts.size()]->push_back(node);
    if (node % 40 != 0) continue;
    labels[node] = {kRare};
    features(node, 0) += shift;
  }
  data.features = std::move(features);
  data.labels = csr_of(2, labels);
  return data;
}

/// The test F1 of a logistic regression with the threshold that is best on the validation nodes.
double tuned_regression(const Dataset& data) {
  const auto& x = std::get<HostMatrix<>>(data.features);
  std::array<double, kWidth + 1> weights{};
  const auto logit = [&](NodeId node) {
    return std::inner_product(weights.begin() + 1, weights.end(), x.view().row(node), weights[0]);
  };
  const auto is_rare = [&](NodeId node) { return data.labels.indices[node] == kRare; };
  for (int step = 0; step < 500; ++step) {
    auto next = weights;
    for (const NodeId node : data.split.train) {
      const double error = is_rare(node) - 1 / (1 + std::exp(-logit(node)));
      const double change = 4 * error / static_cast<double>(data.split.train.size());
      for (int at = 0; at <= kWidth; ++at) next[at] += change * (at == 0 ? 1 : x(node, at - 1));
    }
    weights = next;
  }
  const auto f1 = [&](const std::vector<NodeId>& nodes, double threshold) {
    ClassScore score;
    for (const NodeId node : nodes) {
      score.actual += is_rare(node);
      score.predicted += logit(node) >= threshold;
      score.hits += is_rare(node) && logit(node) >= threshold;
    }
    return score.f1();
  };
  const NodeId last = std::ranges::max(data.split.validation, {}, [&](NodeId node) {
    return f1(data.split.validation, logit(node));
  });
  return f1(data.split.test, logit(last));
}

Method lasting(int epochs, Method method) {
  method.epochs = epochs;
  return method;
}

class Labels : public ::testing::Test {
 protected:
  Context context{{.threads = 1, .deterministic = true}};
};

TEST_F(Labels, EveryMethodFindsARareClassAsATunedRegressionDoes) {
  const Dataset data = rare_nodes(3000);
  const double regression = tuned_regression(data);
  ASSERT_GT(regression, 0.5);
  Method sampled_sage = sage();
  Method sampled_gcn = gcn();
  sampled_sage.sampling = sampled_gcn.sampling = {{5, 5}};
  Method sigmoids = sage();
  sigmoids.loss = Loss::Logistic;
  Method fixed_point = gnn();
  fixed_point.encoder = FixedPointEncoder{.dimensions = 8, .tolerance = 0.05F};
  int number = 0;
  for (const Method& method :
       {sage(), gcn(), gat(), sampled_sage, sampled_gcn, sigmoids, fixed_point}) {
    const TrainingReport report = Trainer(context, method, data).fit();
    EXPECT_EQ(report.rare_classes, std::vector{kRare});
    EXPECT_GT(report.test_classes.at(kRare).f1(), regression - 0.1) << "method " << number;
    ++number;
  }
}

TEST_F(Labels, TheOffsetsAreInTheModelAndNeedNoValidationNodes) {
  Dataset data = rare_nodes(1200, 2);
  data.split.validation.clear();
  Method method = lasting(60, sage());
  Trainer trainer(context, method, data);
  const ClassScore score = trainer.fit().test_classes.at(kRare);
  const Csr predicted = trainer.model().predict(context, data.graph, data.features);
  const HostMatrix<> chances = trainer.model().probabilities(context, data.graph, data.features);
  for (NodeId node = 0; node < predicted.rows; ++node) {
    EXPECT_NEAR(chances(node, 0) + chances(node, 1), 1, 1e-6);
    EXPECT_EQ(chances(node, kRare) > 0.5, predicted.indices[node] == kRare);
  }
  EXPECT_EQ(score.predicted, std::ranges::count_if(data.split.test, [&](NodeId node) {
              return predicted.indices[node] == kRare;
            }));
  method.find_rare_classes = false;
  EXPECT_GT(score.hits, Trainer(context, method, data).fit().test_classes.at(kRare).hits);
}

TEST_F(Labels, ARareClassThatNothingShowsCostsLittleAccuracy) {
  const TrainingReport report = Trainer(context, lasting(60, sage()), rare_nodes(1200, 0)).fit();
  EXPECT_EQ(report.majority_accuracy, 0.975);
  EXPECT_GT(report.test_accuracy, 0.9);
}

TEST_F(Labels, OffsetsFollowNoTestLabelAndSurviveAStop) {
  const ScratchFolder folder;
  Dataset data = rare_nodes(600);
  const auto answers = [&](Trainer trainer) {
    trainer.fit();
    return trainer.model().probabilities(context, data.graph, data.features).values;
  };
  const Method method = lasting(20, gcn());
  const std::vector<float> whole = answers({context, method, data});
  const TrainerOptions resumed{.checkpoint = {.path = folder / "c", .resume = true}};
  Trainer first(context, method, data, resumed);
  first.fit([](const Progress& at) { return at.steps_done < 5; });
  EXPECT_EQ(answers({context, method, data, resumed}), whole);
  EXPECT_EQ(answers(std::move(first)), whole);
  for (const NodeId node : data.split.test) data.labels.indices[node] = kRare;
  EXPECT_EQ(answers({context, method, data}), whole);
}

TEST_F(Labels, BalancedClassesGetNoOffsets) {
  Method method = lasting(10, gcn());
  Trainer usual(context, method, communities());
  method.find_rare_classes = false;
  Trainer plain(context, method, communities());
  EXPECT_EQ(usual.fit().best_epoch, plain.fit().best_epoch);
  EXPECT_EQ(usual.embeddings().values, plain.embeddings().values);
}

TEST_F(Labels, ScoresCountEachClass) {
  // The answers are 0, 0, 1, 1; class 2 is never answered, and class 3 never occurs.
  const Dataset data{.labels = csr_of(4, {{0}, {0}, {1}, {2}}), .split = {.test = {0, 1, 2, 3}}};
  const HostMatrix<> logits{4, 4, {1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0}};
  LabelledLogits tested;
  tested.append(context, logits.view(), {context, data, Loss::Softmax}, kTest);
  TrainingReport report;
  add_test_scores(class_scores(tested), 4, report);
  EXPECT_EQ(report.test_classes[1].precision(), 0.5);
  EXPECT_EQ(report.test_classes[1].recall(), 1);
  EXPECT_EQ(report.test_classes[2].precision(), 0);
  EXPECT_DOUBLE_EQ(report.test_macro_f1.value(), (1 + 2.0 / 3 + 0) / 3);
  EXPECT_EQ(report.majority_accuracy, 0.5);
}

TEST_F(Labels, TheDefaultDecayFallsWithTheLabelsAndAGivenOneIsObeyed) {
  const auto fit = [&](const Method& method, NodeId nodes) {
    return Trainer(context, method, rare_nodes(nodes)).fit();
  };
  Method method = lasting(3, gcn());
  EXPECT_EQ(fit(method, 120).weight_decay, 5e-4F);
  const TrainingReport many = fit(method, 3 * 700);
  EXPECT_FLOAT_EQ(many.weight_decay, 1e-4F);
  method.optimizer.weight_decay = many.weight_decay;
  EXPECT_EQ(fit(method, 3 * 700).loss, many.loss);
  method.optimizer.weight_decay = 5e-4F;
  EXPECT_EQ(fit(method, 3 * 700).weight_decay, 5e-4F);
  EXPECT_NE(fit(method, 3 * 700).loss, many.loss);
}

TEST_F(Labels, LabelsThatAreNearlyAllDifferentAreRefused) {
  Dataset data = communities();
  data.labels.cols = 50;
  for (NodeId node = 0; node < data.labels.rows; ++node) data.labels.indices[node] = node % 50;
  EXPECT_TRUE(fails_with("50 different values in 60", [&] { Trainer(context, gcn(), data); }));
}

}  // namespace
}  // namespace hopvec::test
