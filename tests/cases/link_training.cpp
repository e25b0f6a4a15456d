
#include "hopvec/trainer.hpp"
#include "host/model/link_scorer.hpp"
#include "host/sparse/plan_steps.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/links.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using LinkTraining = BackendTest;

TEST_F(LinkTraining, FollowsTheReference) {
  int number = 0;
  for (auto [method, data] : link_problems()) {
    method.epochs = 1;
    const auto trained = [&, method = method, data = data](Context& context) {
      Trainer trainer(context, method, data);
      const double loss = trainer.fit().loss;
      return std::pair(loss, trainer.embeddings());
    };
    const auto [loss, vectors] = trained(tested);
    const auto [expected_loss, expected] = trained(reference);
    EXPECT_NEAR(loss, expected_loss, 1e-3) << number;
    EXPECT_TRUE(near(vectors, expected, 5e-3)) << number++;
  }
}

TEST_F(LinkTraining, RelationsScoreAsTheirFormulasSayFromBothEnds) {
  // As complex numbers, the nodes are 0.6 + 0.8i, i and -1, and the relation is 2 + i.
  const HostMatrix<> nodes{3, 2, {0.6F, 0.8F, 0, 1, -1, 0}};
  const HostMatrix<> relations{1, 2, {2, 1}};
  const LinkSpace space{.nodes = 3, .loops = true};
  for (const auto& [decoder, score] :
       {std::pair{Decoder::DistMult, 0.8F}, {Decoder::ComplEx, 2.2F}, {Decoder::TransE, -7.4F}}) {
    LinkScorer scorer(tested, space, decoder, nodes.view(), relations.view());
    for (const Question question : {Question{0}, Question{1, 0, true}}) {
      const KnownAnswers none(space, {&question, 1}, {});
      scorer.best({&question, 1}, none, 3, [&, score = score](auto, auto answers, auto scores) {
        EXPECT_NEAR(scores[std::ranges::find(answers, 1 - question.node) - answers.begin()], score,
                    1e-5);
      });
    }
    EXPECT_NEAR(scorer.scores(std::vector<Link>{{0, 0, 1}})[0], score, 1e-5);
  }
}

TEST_F(LinkTraining, RelationsHaveTheGradientsOfTheirQueriesAndCubes) {
  constexpr int kWidth = 70;
  constexpr float kCubes = 0.1F;
  const HostMatrix<> upstream = random_matrix(1, kWidth, 1);
  const HostMatrix<> rows = random_matrix(2, kWidth, 2);  // A node, and a relation.
  for (const Decoder decoder : {Decoder::DistMult, Decoder::ComplEx, Decoder::TransE}) {
    for (const float direction : {1.0F, -1.0F}) {
      const auto related = [&](MatrixView<const float> both) {
        return kernels::Related{decoder, direction, both.row_block(0, 1), both.row_block(1, 1)};
      };
      const auto loss = [&](const HostMatrix<>& at) {
        auto query = HostMatrix<>::zeros(1, kWidth);
        const kernels::Related from = related(at.view());
        run_step(reference, kernels::ComposeQueries{from.items(), from, query.view()});
        double sum = inner_product(query, upstream);
        for (int c = 0; c < 2 * from.numbers(); ++c) {
          const float* number = &at(c % 2, c / 2);
          const double length =
              std::hypot(*number, decoder == Decoder::ComplEx ? number[kWidth / 2] : 0);
          sum += kCubes * (2 - c % 2) * length * length * length;
        }
        return sum;
      };
      const Matrix<> placed(tested, rows.view());
      const Matrix<> of_query(tested, upstream.view());
      GuardedMatrix gradients(tested, HostMatrix<>::zeros(2, kWidth));
      const kernels::Related from = related(placed.view());
      run_step(tested, kernels::DecomposeGradients{from.items(), from, kCubes, of_query.view(),
                                                   gradients.view().row_block(0, 1),
                                                   gradients.view().row_block(1, 1)});
      EXPECT_TRUE(near(gradients.read(), numeric_gradient(loss, rows), 1e-3));
    }
  }
}

}  // namespace
}  // namespace hopvec::test
