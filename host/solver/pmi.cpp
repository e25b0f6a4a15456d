// NetMF and GraRep. Each step makes a block of the similarity's columns and adds it to a streamed
// singular value decomposition, one for each matrix. The host solves one block's eigenproblem while
// the device walks for the next.
#include <utility>
#include <vector>

#include "host/solver/proximity.hpp"
#include "host/solver/solved_training.hpp"
#include "host/solver/streamed_svd.hpp"

namespace hopvec {
namespace {

constexpr std::string_view kName = "PmiSimilarity";

class PmiTraining final : public SolvedTraining {
 public:
  explicit PmiTraining(const TrainingSetup& setup)
      : SolvedTraining(factorized(setup, kName), kName, true),
        nodes_(setup.data.graph.nodes()),
        columns_(context, setup.data.graph, std::get<PmiSimilarity>(setup.method.similarity),
                 static_cast<float>(setup.method.negatives), seed) {
    require(setup.method.negatives >= 1, "{} needs at least one negative", kName);
    const int matrices = columns_.matrices();
    require(encoder.dimensions >= matrices, "{} separate steps need as many dimensions, not {}",
            matrices, encoder.dimensions);
    for (int matrix = 0; matrix < matrices; ++matrix) {
      factors_.emplace_back(context, nodes_, (encoder.dimensions + matrix) / matrices,
                            columns_.block_width());
    }
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return columns_.blocks(); }

  void step(std::int64_t number) override {
    for (int matrix = 0; matrix < columns_.matrices(); ++matrix) {
      columns_.walk(number, matrix);
      finish_adding();
      factors_[matrix].start_adding(columns_.logarithms());
    }
  }

  double end_epoch(int /*epoch*/) override {
    finish_adding();
    double error = 0;
    for (const StreamedSvd& factor : factors_) error += factor.squared_error();
    return error / static_cast<double>(nodes_ * columns_.columns()) / columns_.matrices();
  }

  HostMatrix<> embeddings() override {
    finish_adding();
    std::vector<HostMatrix<>> parts;
    parts.reserve(factors_.size());
    // Where the ratio is exactly 1, as all over a star, its logarithm is left as rounding error.
    constexpr double kEntryError = 1e-5;
    const double error =
        kEntryError * kEntryError * static_cast<double>(nodes_ * columns_.columns());
    for (StreamedSvd& factor : factors_) parts.push_back(factor.factor(error));
    return table_of(std::move(parts));
  }

 private:
  void finish_adding() {
    for (StreamedSvd& factor : factors_) factor.finish_adding();
  }

  std::int64_t nodes_;
  PmiColumns columns_;
  std::vector<StreamedSvd> factors_;
};

}  // namespace

std::unique_ptr<Training> make_pmi_training(const TrainingSetup& setup) {
  return std::make_unique<PmiTraining>(setup);
}

}  // namespace hopvec
