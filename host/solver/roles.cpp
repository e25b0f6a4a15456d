#include "host/solver/roles.hpp"

#include "host/graph/csr.hpp"
#include "host/runtime/overloaded.hpp"

namespace hopvec {

RoleTraining::RoleTraining(const TrainingSetup& setup)
    : SolvedTraining(setup, "RoleSimilarity", false) {
  require(setup.method.decoder == Decoder::SquaredDistance && setup.method.loss == Loss::Squared,
          "RoleSimilarity goes only with Decoder::SquaredDistance and Loss::Squared");
  const CsrView edges = setup.data.graph.outgoing();
  for (std::int64_t entry = 0; entry < edges.entries; ++entry) {
    require(weight_at(edges, entry) >= 0, "structural roles need weights of at least 0, not {}",
            weight_at(edges, entry));
  }
}

void RoleTraining::require_room(std::int64_t parts, std::string_view which) const {
  require(encoder.dimensions >= 2 * parts, "dimensions must be at least {}, two for {}, not {}",
          2 * parts, which, encoder.dimensions);
}

std::unique_ptr<Training> make_role_training(const TrainingSetup& setup) {
  return std::visit(
      Overloaded{
          [&](const DegreeSignature& chosen) { return make_degree_training(setup, chosen); },
          [&](const WaveletSignature& chosen) { return make_wavelet_training(setup, chosen); }},
      std::get<RoleSimilarity>(setup.method.similarity).signature);
}

}  // namespace hopvec
