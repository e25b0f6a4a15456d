#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "host/runtime/require.hpp"
#include "host/solver/component_rows.hpp"
#include "host/training/tables.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// A lookup table that a solver finds in one epoch, whose steps are the solver's.
class SolvedTraining : public Training {
 protected:
  /// Throws Error unless the method has a table that the solver can fill. `what` names the part of
  /// the method that calls for the solver.
  SolvedTraining(const TrainingSetup& setup, std::string_view what, bool context_table)
      : context(setup.context), seed(setup.options.seed) {
    const auto* lookup = std::get_if<LookupEncoder>(&setup.method.encoder);
    require(lookup != nullptr && lookup->context_table == context_table && !lookup->halves,
            "{} needs a lookup encoder in one piece, {} a context table", what,
            context_table ? "with" : "without");
    require(setup.method.epochs == 1, "{} is solved in one epoch, not {}", what,
            setup.method.epochs);
    encoder = *lookup;
    if (encoder.normalize) graph_ = setup.data.graph;
  }

  /// For a similarity whose matrix is the product of two tables.
  static const TrainingSetup& factorized(const TrainingSetup& setup, std::string_view what) {
    require(setup.method.decoder == Decoder::Dot && setup.method.loss == Loss::Squared,
            "{} goes only with Decoder::Dot and Loss::Squared", what);
    return setup;
  }

  /// The table of a truncated decomposition, from its factors.
  [[nodiscard]] HostMatrix<> table_of(std::vector<HostMatrix<>> factors) const {
    if (encoder.normalize) complete_rows(context, graph_, seed, factors);
    return join_parts(context, std::move(factors), encoder.dimensions, encoder.normalize);
  }

  Context context;
  std::uint64_t seed;
  LookupEncoder encoder;

 private:
  Graph graph_;
};

}  // namespace hopvec
