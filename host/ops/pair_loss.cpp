#include "hopvec/ops/pair_loss.hpp"

#include <cmath>

#include "host/runtime/op_call.hpp"
#include "kernels/common/pair_loss.hpp"

namespace hopvec {
namespace {

void check_options(const OpCall& call, const PairLossOptions& options, bool has_negatives) {
  call.require(options.decoder == Decoder::Dot || options.decoder == Decoder::SquaredDistance,
               "the decoder must be Dot or SquaredDistance; Classifier is for labels, not pairs");
  call.require(options.loss == Loss::Squared || options.loss == Loss::Logistic ||
                   options.loss == Loss::NegativeSampling,
               "the loss must be Squared, Logistic or NegativeSampling; Softmax is for labels, not "
               "pairs");
  call.require(
      !has_negatives || options.decoder == Decoder::Dot || options.loss != Loss::Squared,
      "negatives do not go with SquaredDistance and Squared, which would pull them to the source");
  call.require(std::isfinite(options.scale), "the scale is {}, but must be finite", options.scale);
}

/// Returns it, or a null view if it was left out.
MatrixView<float> checked_gradient(const OpCall& call, const char* name, MatrixView<float> gradient,
                                   MatrixView<const float> own, PairTables<const float> tables) {
  if (gradient.empty()) return {};
  call.matrix(name, gradient, own.rows, own.cols);
  call.apart(name, gradient, "tables.sources", tables.sources);
  call.apart(name, gradient, "tables.targets", tables.targets);
  return gradient;
}

}  // namespace

void pair_loss(Context& context, const Pairs& pairs, PairTables<const float> tables,
               PairTables<float> gradients, Span<double> loss, const PairLossOptions& options) {
  const OpCall call(context, "pair_loss");
  check_options(call, options, !pairs.negatives.empty());
  const std::int64_t count = pairs.sources.size;
  kernels::PairLossArgs args{.pairs = pairs, .tables = tables, .options = options};
  call.span("pairs.sources", pairs.sources);
  call.span("pairs.targets", pairs.targets, count);
  args.pairs.values.data = call.optional_span("pairs.values", pairs.values, count);
  call.optional_matrix("pairs.negatives", pairs.negatives, count, pairs.negatives.cols);
  if (pairs.negatives.empty()) args.pairs.negatives = {};
  call.matrix("tables.sources", tables.sources);
  call.matrix("tables.targets", tables.targets, tables.targets.rows, tables.sources.cols);
  args.gradients = {
      checked_gradient(call, "gradients.sources", gradients.sources, tables.sources, tables),
      checked_gradient(call, "gradients.targets", gradients.targets, tables.targets, tables)};
  call.apart_or_same("gradients.sources", args.gradients.sources, "gradients.targets",
                     args.gradients.targets);
  args.loss = call.optional_span("loss", loss, 1);

  if (count == 0 || tables.sources.rows == 0 || tables.targets.rows == 0) return;
  call.require(tables.sources.cols > 0, "the tables have no columns");
  if (args.loss == nullptr && gradients.sources.empty() && gradients.targets.empty()) return;
  call.backend().pair_loss(args);
}

}  // namespace hopvec
