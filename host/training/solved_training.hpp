#pragma once

#include <string_view>

#include "host/runtime/require.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// A lookup table that a solver finds in one epoch, whose steps are the solver's.
class SolvedTraining : public Training {
 public:
  Model::Data model() final { return lookup_model(embeddings()); }

 protected:
  /// Throws Error unless the method has a table that the solver can fill. `what` names the part of
  /// the method that calls for the solver.
  SolvedTraining(const TrainingSetup& setup, std::string_view what, bool context_table)
      : context(setup.context) {
    const auto* lookup = std::get_if<LookupEncoder>(&setup.method.encoder);
    require(lookup != nullptr && lookup->context_table == context_table && !lookup->halves,
            "{} needs a lookup encoder in one piece, {} a context table", what,
            context_table ? "with" : "without");
    require(setup.method.epochs == 1, "{} is solved in one epoch, not {}", what,
            setup.method.epochs);
    encoder = *lookup;
  }

  /// For a similarity whose matrix is the product of two tables.
  static const TrainingSetup& factorized(const TrainingSetup& setup, std::string_view what) {
    require(setup.method.decoder == Decoder::Dot && setup.method.loss == Loss::Squared,
            "{} goes only with Decoder::Dot and Loss::Squared", what);
    return setup;
  }

  Context context;
  LookupEncoder encoder;
};

}  // namespace hopvec
