#include "host/training/job_checks.hpp"

#include <array>

#include "host/runtime/job.hpp"
#include "host/runtime/require.hpp"
#include "host/training/skipgram.hpp"

namespace hopvec {
namespace {

bool shares_its_work(const Method& method) {
  return is_skipgram(method) || method.decoder == Decoder::Classifier ||
         (std::holds_alternative<AggregationEncoder>(method.encoder) &&
          std::holds_alternative<WalkSimilarity>(method.similarity));
}

}  // namespace

void check_job(const TrainingSetup& setup) {
  if (job().ranks() == 1) return;
  require(shares_its_work(setup.method),
          "this method runs in one process only; several can share deepwalk, node2vec, sage and "
          "the classifiers");
  const auto require_same = [](const char* what, auto own) {
    const auto all = job().gather(own);
    for (int rank = 1; rank < job().ranks(); ++rank) {
      require(all[rank] == all[0], "ranks 0 and {} differ in {}", rank, what);
    }
  };
  const Graph& graph = setup.data.graph;
  require_same("their graphs", std::array<std::int64_t, 2>{graph.nodes(), graph.edges()});
  require_same("their seeds", setup.options.seed);
  require_same("their epochs", setup.method.epochs);
  require_same("their kind of device", setup.context.device().kind);
}

}  // namespace hopvec
