#include "host/training/job_checks.hpp"

#include <string>
#include <vector>

#include "host/runtime/require.hpp"
#include "host/store/run_identity.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec {
namespace {

bool shares_its_work(const Method& method) {
  return is_skipgram(method) || method.decoder == Decoder::Classifier ||
         (std::holds_alternative<AggregationEncoder>(method.encoder) &&
          std::holds_alternative<WalkSimilarity>(method.similarity));
}

void require_same(Job& job, const std::string& what, const std::string& own) {
  const std::vector<std::uint32_t> all = job.gather(extend_crc32(0, own));
  for (int rank = 1; rank < job.ranks(); ++rank) {
    require(all[rank] == all[0], "ranks 0 and {} differ in {}", rank, what);
  }
}

}  // namespace

void check_job(const TrainingSetup& setup) {
  if (setup.job.ranks() == 1) return;
  require(shares_its_work(setup.method),
          "this method runs in one process only; several can share deepwalk, node2vec, sage and "
          "the classifiers");
  require_same(setup.job, "their kind of device", to_string(Device{setup.context.device().kind}));
  const Metadata identity = run_identity(setup.context, setup.method, setup.data, setup.options);
  std::string names;
  for (const auto& entry : identity) names += entry.first + ' ';
  require_same(setup.job, "their method, or the kinds of input that they have", names);
  require_same(setup.job, "their graph",
               identity.at("graph"));  // First, as the other inputs follow from it.
  for (const auto& [name, value] : identity) require_same(setup.job, "their " + name, value);
}

}  // namespace hopvec
