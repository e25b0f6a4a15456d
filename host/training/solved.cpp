#include "host/training/solved.hpp"

#include <optional>
#include <utility>

#include "host/model/tables.hpp"
#include "host/solver/component_rows.hpp"
#include "host/solver/solver.hpp"

namespace hopvec {
namespace {

std::unique_ptr<Solver> solver_for(const Problem& problem, const Method& method) {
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
  explicit SolvedTraining(const TrainingSetup& setup)
      : context_(setup.context),
        encoder_(std::get<LookupEncoder>(setup.method.encoder)),
        seed_(setup.options.seed),
        solver_(
            solver_for({context_, setup.data.graph, encoder_.dimensions, seed_}, setup.method)) {
    const bool truncated = !std::holds_alternative<RoleSimilarity>(setup.method.similarity);
    if (truncated && encoder_.normalize) graph_to_complete_ = setup.data.graph;
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return solver_->steps(); }
  void step(std::int64_t number) override { solver_->step(number); }
  double end_epoch(int /*epoch*/) override {
    context_.synchronize();
    return solver_->loss();
  }
  void complete(TrainingReport& report) override { report.converged = solver_->converged(); }

  HostMatrix<> embeddings() override {
    std::vector<HostMatrix<>> factors = solver_->factors();
    if (graph_to_complete_) complete_rows(context_, *graph_to_complete_, seed_, factors);
    return join_parts(context_, std::move(factors), encoder_.dimensions, encoder_.normalize);
  }

  FinalTable last_embeddings() override {
    if (Matrix<>* table = solver_->device_table()) return {context_, std::move(*table)};
    return Training::last_embeddings();
  }

 private:
  Context context_;
  LookupEncoder encoder_;
  std::uint64_t seed_;
  std::unique_ptr<Solver> solver_;
  std::optional<Graph> graph_to_complete_;
};

}  // namespace

std::unique_ptr<Training> make_solved_training(const TrainingSetup& setup) {
  return std::make_unique<SolvedTraining>(setup);
}

}  // namespace hopvec
