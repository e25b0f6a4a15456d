// A lookup table that a solver finds in one epoch, whose steps are the solver's.
#include "host/solver/solver.hpp"
#include "host/training/training.hpp"

namespace hopvec {
namespace {

std::unique_ptr<Solver> solver_for(const TrainingSetup& setup) {
  const Method& method = setup.method;
  const auto& encoder = std::get<LookupEncoder>(method.encoder);
  const Problem problem{setup.context, setup.data.graph, encoder.dimensions, setup.options.seed,
                        encoder.normalize};
  if (const auto* roles = std::get_if<RoleSimilarity>(&method.similarity)) {
    return std::visit([&](const auto& kind) { return role_solver(problem, kind); },
                      roles->signature);
  }
  if (const auto* katz = std::get_if<KatzSimilarity>(&method.similarity)) {
    return katz_solver(problem, *katz);
  }
  if (const auto* pmi = std::get_if<PmiSimilarity>(&method.similarity)) {
    return pmi_solver(problem, *pmi, method.negatives);
  }
  return eigenmap_solver(problem);
}

class SolvedTraining final : public Training {
 public:
  explicit SolvedTraining(const TrainingSetup& setup) : solver_(solver_for(setup)) {}

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return solver_->steps(); }
  void step(std::int64_t number) override { solver_->step(number); }
  double end_epoch(int /*epoch*/) override { return solver_->loss(); }
  void complete(TrainingReport& report) override { report.converged = solver_->converged(); }
  HostMatrix<> embeddings() override { return solver_->embeddings(); }
  Matrix<>* last_table() override { return solver_->device_table(); }

 private:
  std::unique_ptr<Solver> solver_;
};

}  // namespace

std::unique_ptr<Training> make_solved_training(const TrainingSetup& setup) {
  return std::make_unique<SolvedTraining>(setup);
}

}  // namespace hopvec
