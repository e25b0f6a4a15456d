#include "host/training/method_rules.hpp"

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "host/model/encoders.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/sampled_block.hpp"
#include "host/store/run_identity.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec {
namespace {

template <typename... Kinds, typename Variant>
bool is(const Variant& part) {
  return (std::holds_alternative<Kinds>(part) || ...);
}

void check_count(const char* name, std::int64_t count) {
  require(count >= 1, "{} must be at least 1, not {}", name, count);
}

/// For the part, named `what`, that calls for a solver.
void check_solved(const Method& method, std::string_view what, bool context_table) {
  const auto* lookup = std::get_if<LookupEncoder>(&method.encoder);
  require(lookup != nullptr && lookup->context_table == context_table && !lookup->halves,
          "{} needs a lookup encoder in one piece, {} a context table", what,
          context_table ? "with" : "without");
  require(method.epochs == 1, "{} is solved in one epoch, not {}", what, method.epochs);
}

void check_factorized(const Method& method, std::string_view what, int steps) {
  require(method.decoder == Decoder::Dot && method.loss == Loss::Squared,
          "{} goes only with Decoder::Dot and Loss::Squared", what);
  check_solved(method, what, true);
  check_count("steps", steps);
}

void check(const WalkSimilarity& walks, const Method& method) {
  constexpr int kLongestWalk = 1'000'000;
  require(walks.walk_length >= 2 && walks.walk_length <= kLongestWalk,
          "the walk length must be from 2 to {} nodes, not {}", kLongestWalk, walks.walk_length);
  check_count("the walks for each node", walks.walks_per_node);
  check_count("the window", walks.window);
  const float rate = method.optimizer.learning_rate;
  require(!is_skipgram(method) || (std::isfinite(rate) && rate > 0),
          "the learning rate must be finite and positive, not {}", rate);
}

void check(const EdgeSimilarity& /*edges*/, const Method& method) {
  if (method.loss == Loss::Spectral) check_solved(method, "Loss::Spectral", false);
}

void check(const CustomSimilarity& custom, const Method& /*method*/) {
  require(custom.fill != nullptr, "the custom similarity has no fill function");
  check_count("batches_per_epoch", custom.batches_per_epoch);
}

void check(const LabelSimilarity& /*labels*/, const Method& method) {
  require(!is<LookupEncoder>(method.encoder),
          "a lookup encoder cannot be trained on labels: it would learn nothing of other nodes");
}

void check(const SubgraphLabelSimilarity& subgraphs, const Method& method) {
  require(reads_features(method.encoder),
          "subgraphs are classified only by an encoder that reads features");
  check_count("the batch size", subgraphs.batch_size);
}

void check(const RowSimilarity& rows, const Method& method) {
  require(!is<LookupEncoder>(method.encoder), "RowSimilarity needs an encoder with layers");
  require(std::isfinite(rows.first_order) && rows.first_order >= 0,
          "first_order must be finite and not negative, not {}", rows.first_order);
}

void check(const KatzSimilarity& katz, const Method& method) {
  check_factorized(method, "KatzSimilarity", katz.steps);
  require(katz.decay >= 0 && katz.decay < 1, "the decay must be at least 0 and below 1, not {}",
          katz.decay);
}

void check(const PmiSimilarity& pmi, const Method& method) {
  check_factorized(method, "PmiSimilarity", pmi.steps);
  check_count("contexts", pmi.contexts);
  require(method.negatives >= 1, "PmiSimilarity needs at least one negative");
  const std::int64_t dimensions = embedding_width(method.encoder);
  require(!pmi.separate_steps || dimensions >= pmi.steps,
          "{} separate steps need as many dimensions, not {}", pmi.steps, dimensions);
}

void check(const RoleSimilarity& roles, const Method& method) {
  constexpr float kLargestScale = 100;
  check_solved(method, "RoleSimilarity", false);
  require(method.decoder == Decoder::SquaredDistance && method.loss == Loss::Squared,
          "RoleSimilarity goes only with Decoder::SquaredDistance and Loss::Squared");
  const auto* wavelets = std::get_if<WaveletSignature>(&roles.signature);
  if (wavelets == nullptr)
    return check_count("hops", std::get<DegreeSignature>(roles.signature).hops);
  require(!wavelets->scales.empty(), "wavelets need at least one heat scale");
  for (const float scale : wavelets->scales) {
    require(scale > 0 && scale <= kLargestScale,
            "a heat scale must be above 0 and at most {}, not {}", kLargestScale, scale);
  }
}

void check_decoder(const Method& method) {
  require(is<LabelSimilarity, SubgraphLabelSimilarity>(method.similarity) ==
              (method.decoder == Decoder::Classifier),
          "a similarity of labels and Decoder::Classifier go only with each other");
  require(is<RowSimilarity>(method.similarity) == (method.decoder == Decoder::Unary),
          "RowSimilarity and Decoder::Unary go only with each other");
}

void check_ranking(const Method& method) {
  const auto* table = std::get_if<LookupEncoder>(&method.encoder);
  const bool is_plain_table = table != nullptr && table->rounds == 0;
  const bool only_ranks = has_unit_rows(method.decoder) || has_relations(method.decoder) ||
                          (has_table(method.encoder) && !is_plain_table);
  require(!only_ranks || ranks_edges(method),
          "Decoder::Cosine, relations, rounds and learnt inputs go only with EdgeSimilarity and "
          "Loss::Softmax");
  if (!ranks_edges(method)) return;
  require(method.decoder != Decoder::SquaredDistance,
          "edges are ranked by Decoder::Dot, Cosine or one with relations");
  require(table != nullptr ? !table->context_table && !table->halves
                           : is<AggregationEncoder>(method.encoder),
          "edges are ranked by an aggregation encoder, or by a lookup encoder in one piece without "
          "a context table");
  require(!has_relations(method.decoder) || (is_plain_table && !table->normalize),
          "a decoder with relations needs a lookup encoder, without rounds and not normalised");
  require(method.decoder != Decoder::ComplEx || table->dimensions % 2 == 0,
          "complex numbers need an even number of dimensions, not {}",
          embedding_width(method.encoder));
  check_count("negatives", method.negatives);
  const auto& [temperature, regularization, held_out] = method.ranking;
  require(std::isfinite(temperature) && temperature >= 0 && std::isfinite(regularization) &&
              regularization >= 0,
          "the temperature and the regularization must be finite and not negative");
  require(held_out >= 0 && held_out <= 0.5, "held_out must be from 0 to 0.5, not {}", held_out);
}

void check_loss(const Method& method) {
  constexpr int kMostNegatives = 1000;
  if (ranks_edges(method)) return;
  const bool classifies = method.decoder == Decoder::Classifier;
  require(!classifies || method.loss == Loss::Softmax || method.loss == Loss::Logistic ||
              method.loss == Loss::Squared,
          "a classifier's loss must be Softmax or Logistic, or Squared for a regression");
  require(classifies || method.loss != Loss::Softmax,
          "Loss::Softmax goes only with Decoder::Classifier, or with EdgeSimilarity");
  require(method.loss != Loss::Spectral ||
              (is<EdgeSimilarity>(method.similarity) && method.decoder == Decoder::SquaredDistance),
          "Loss::Spectral goes only with EdgeSimilarity and Decoder::SquaredDistance");
  require(method.negatives >= 0 && method.negatives <= kMostNegatives,
          "negatives must be from 0 to {}, not {}", kMostNegatives, method.negatives);
  require(method.loss != Loss::NegativeSampling || method.negatives > 0,
          "negative sampling needs at least one negative");
}

void check_halves(const LookupEncoder& encoder) {
  require(encoder.dimensions >= 2, "two halves need at least 2 dimensions");
  require(encoder.context_table, "the second of two halves needs the context table");
}

void check_sampling(const Method& method) {
  require(can_sample(method),
          "sampled batches train only an aggregation encoder, on pairs or on the labels of nodes");
  require(runs_on_blocks(method.encoder),
          "the maxpool aggregator cannot be trained on sampled batches; mean, sum and max can");
  check_count("the batch size", method.sampling.batch_size);
  const std::size_t layers = std::get<AggregationEncoder>(method.encoder).widths.size() +
                             (method.decoder == Decoder::Classifier ? 1 : 0);
  require(method.sampling.fanout.size() == layers,
          "the fan-out needs a number for each of {} layers, but has {}", layers,
          method.sampling.fanout.size());
  for (const int count : method.sampling.fanout) {
    require(count >= 1 && count <= kMostFanout, "a fan-out must be from 1 to {}, not {}",
            kMostFanout, count);
  }
}

bool shares_its_work(const Method& method) {
  return is_skipgram(method) || ranks_edges(method) || method.decoder == Decoder::Classifier ||
         (is<AggregationEncoder>(method.encoder) &&
          is<WalkSimilarity, EdgeSimilarity>(method.similarity));
}

}  // namespace

void check_method(const Method& method) {
  check_encoder(method.encoder);
  check_count("epochs", method.epochs);
  check_count("batch_pairs", method.batch_pairs);
  check_decoder(method);
  std::visit([&](const auto& similarity) { check(similarity, method); }, method.similarity);
  check_loss(method);
  check_ranking(method);
  if (is_halved(method)) check_halves(std::get<LookupEncoder>(method.encoder));
  if (is_sampled(method)) check_sampling(method);
}

void check_job(const TrainingSetup& setup) {
  if (setup.job.ranks() == 1) return;
  require(shares_its_work(setup.method),
          "this method runs in one process only; several can share deepwalk, node2vec, sage, gcn, "
          "gat, gae, the classifiers and the methods that rank links");
  const auto require_same = [&](const std::string& what, const std::string& own) {
    const std::vector<std::uint32_t> all = setup.job.gather(extend_crc32(0, own));
    for (int rank = 1; rank < setup.job.ranks(); ++rank) {
      require(all[rank] == all[0], "ranks 0 and {} differ in {}", rank, what);
    }
  };
  require_same("whether they have a checkpoint",
               setup.options.checkpoint.path.empty() ? "" : "yes");
  const Metadata identity = run_identity(setup.context, setup.method, setup.data, setup.options);
  std::string names;
  for (const auto& entry : identity) names += entry.first + ' ';
  require_same("their method, or the kinds of input that they have", names);
  require_same("their graph", identity.at("graph"));  // First, as the other inputs follow from it.
  for (const auto& [name, value] : identity) require_same("their " + name, value);
}

bool is_solved(const Method& method) {
  return method.loss == Loss::Spectral ||
         is<KatzSimilarity, PmiSimilarity, RoleSimilarity>(method.similarity);
}

bool is_halved(const Method& method) {
  const auto* lookup = std::get_if<LookupEncoder>(&method.encoder);
  return lookup != nullptr && lookup->halves;
}

bool can_sample(const Method& method) {
  return is<AggregationEncoder>(method.encoder) &&
         is<LabelSimilarity, WalkSimilarity, EdgeSimilarity, CustomSimilarity>(method.similarity);
}

}  // namespace hopvec
