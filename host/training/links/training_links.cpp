#include "host/training/links/training_links.hpp"

#include <algorithm>
#include <limits>

#include "host/runtime/require.hpp"
#include "host/training/method_rules.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

constexpr int kFolds = 4;

}  // namespace

TrainingLinks::TrainingLinks(const TrainingSetup& setup)
    : key_(kernels::philox_key(setup.options.seed, kernels::Purpose::Links, 1)),
      whole_(setup.data.graph),
      directed_(whole_.directed() && !std::holds_alternative<LookupEncoder>(setup.method.encoder)),
      folds_(std::holds_alternative<AggregationEncoder>(setup.method.encoder) ? kFolds : 1) {
  const bool typed = shape_.layout.typed = has_relations(setup.method.decoder);
  shape_.space = LinkSpace::of(setup.data, typed);
  require(kernels::in_range(setup.data.left_nodes, whole_.nodes()),
          "left_nodes is {}, but the graph has {} nodes", setup.data.left_nodes, whole_.nodes());
  links_ =
      typed ? links_of(setup.data.triples) : links_of(whole_, setup.data.left_nodes, &weights_);
  check_links();
  if (typed) shape_.relations = 1 + std::ranges::max(links_, {}, &Link::relation).relation;
  size_steps(setup);
  hold_out(setup.method);
}

void TrainingLinks::check_links() const {
  constexpr NodeId kMost = std::numeric_limits<NodeId>::max();
  const LinkSpace& space = shape_.space;
  require(std::ranges::any_of(
              links_, [&](const Link& link) { return space.loops || link.head != link.tail; }),
          "there are no {} to train on",
          shape_.layout.typed ? "triples" : "edges between two nodes");
  require(std::ssize(links_) <= kMost / 2, "{} links are too many to rank; the limit is 2^30 - 1",
          links_.size());
  for (const auto& [head, relation, tail] : links_) {
    require(kernels::in_range(head, space.nodes) && kernels::in_range(tail, space.nodes) &&
                kernels::in_range(relation, kMost - space.nodes),
            "the triple ({}, {}, {}) is out of range, with {} nodes", head, relation, tail,
            space.nodes);
  }
  for (const float weight : weights_) {
    require(weight > 0, "an edge weighs {}, but ranking needs weights that are not negative",
            weight);
  }
}

// A small graph still gets several steps. An encoder that runs on the whole graph in each gets only
// so many, or an epoch would take quadratic time.
void TrainingLinks::size_steps(const TrainingSetup& setup) {
  constexpr std::int64_t kFewestSteps = 8;
  constexpr std::int64_t kMostWholeSteps = 64;
  const Method& method = setup.method;
  const std::int64_t count = std::ssize(links_) * (shape_.space.symmetric ? 2 : 1);
  const auto* table = std::get_if<LookupEncoder>(&method.encoder);
  std::int64_t steps = std::max(
      kFewestSteps,
      1 + (count - 1) / (is_sampled(method) ? method.sampling.batch_size : method.batch_pairs));
  if (!is_sampled(method) && (table == nullptr || table->rounds > 0)) {
    steps = std::min(steps, kMostWholeSteps);
  }
  shape_.per_pass = ceil_div(steps, folds_);
  shape_.per_epoch = shape_.per_pass * folds_;
  shape_.layout.links = ceil_div(count, shape_.per_epoch * setup.job.ranks());
  share_negatives(method);
}

// If a large batch shared one draw, the few nodes in it would take all its push, and that noise
// costs a popular item its place. In a sampled batch, each further negative would have to be
// encoded.
void TrainingLinks::share_negatives(const Method& method) {
  constexpr std::int64_t kLeastGroup = 256;
  constexpr std::int64_t kMostGroups = 32;
  const std::int64_t candidates = shape_.space.nodes - shape_.first_candidate();
  kernels::LinkLayout& layout = shape_.layout;
  if (!layout.typed && !is_sampled(method)) {
    shape_.groups = static_cast<int>(std::clamp<std::int64_t>(
        std::min(layout.links / kLeastGroup, ceil_div(candidates, method.negatives)), 1,
        kMostGroups));
  }
  layout.links = kernels::round_up(layout.links, shape_.groups);
  layout.negatives =
      shape_.groups * std::min<std::int64_t>(method.negatives, candidates / shape_.groups);
}

// Each is ranked among all the candidates, so their number is kept to what costs little beside an
// epoch, within what gives a steady figure.
void TrainingLinks::hold_out(const Method& method) {
  constexpr double kFewest = 50;
  const auto count = static_cast<double>(links_.size());
  const double affordable = count * method.negatives / shape_.space.nodes;
  const double wanted =
      std::min(method.ranking.held_out * count, std::clamp(affordable, 2000.0, 5000.0));
  if (wanted < kFewest || method.epochs < 2) return;
  held_share_ = static_cast<float>(wanted / count);
  for (const bool for_head : {false, true}) {
    for (const Link& link : links_) {
      if (!is_held_out(link) || (link.head == link.tail && !shape_.space.loops)) continue;
      const bool either_end = shape_.layout.typed || shape_.space.symmetric;
      if (for_head != (either_end && lot(link, 0) < held_share_ / 2)) continue;
      questions_.push_back({for_head ? link.tail : link.head, link.relation, for_head});
      answers_.push_back(for_head ? link.head : link.tail);
    }
  }
  known_.emplace(shape_.space, questions_, links_);
}

float TrainingLinks::lot(const Link& link, std::uint64_t draw) const {
  const bool turned = !shape_.layout.typed && link.tail < link.head;
  const auto ends =
      std::uint64_t{1} * (turned ? link.tail : link.head) << 32 | (turned ? link.head : link.tail);
  return static_cast<float>(kernels::philox(key_, ends, draw << 32 | link.relation).word[0]) *
         0x1.fffffep-33F;
}

bool TrainingLinks::in_fold(const Link& link, std::int64_t fold) const {
  return static_cast<int>(lot(link, 1 + fold / folds_) * static_cast<float>(folds_)) ==
         fold % folds_;
}

TrainingLinks::Part TrainingLinks::part_at(std::int64_t step, bool with_held_out) const {
  return {with_held_out, folds_ > 1 ? step / shape_.per_pass : -1};
}

LinkStretch TrainingLinks::stretch(const Part& part) const {
  LinkStretch chosen = shape_;
  chosen.end_step =
      part.fold < 0 ? std::numeric_limits<std::int64_t>::max() : (part.fold + 1) * shape_.per_pass;
  for (std::size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links_[i];
    if ((link.head == link.tail && !shape_.space.loops) ||
        (!part.with_held_out && is_held_out(link)) ||
        (part.fold >= 0 && !in_fold(link, part.fold))) {
      continue;
    }
    chosen.links.push_back(link);
    if (shape_.space.symmetric) chosen.links.push_back({link.tail, 0, link.head});
    if (!weights_.empty()) chosen.weights.resize(chosen.links.size(), weights_[i]);
  }
  // A fold of a handful of links may be empty.
  return chosen.links.empty() ? stretch({}) : chosen;
}

Graph TrainingLinks::graph(const Part& part) const {
  if (shape_.layout.typed || (part == Part{} && directed_ == whole_.directed())) return whole_;
  EdgeList edges{.nodes = whole_.nodes(), .directed = directed_};
  for (std::size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links_[i];
    const bool is_hidden =
        (!part.with_held_out && is_held_out(link)) || (part.fold >= 0 && in_fold(link, part.fold));
    if (is_hidden && link.head != link.tail) continue;
    edges.sources.push_back(link.head);
    edges.targets.push_back(link.tail);
    if (!weights_.empty()) edges.weights.push_back(weights_[i]);
  }
  return Graph(edges);
}

// Lists are judged node by node, so a plain link counts for less if its node has many.
double TrainingLinks::validate(LinkScorer scorer) const {
  const std::vector<double> ranks = scorer.ranks(questions_, answers_, known_.value());
  double gains = 0;
  double weights = 0;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const double weight =
        shape_.layout.typed ? 1 : 1 / static_cast<double>(known_->to(questions_[i]).size());
    gains += ranks[i] >= 1 ? weight * 10 / (9 + ranks[i]) : 0;
    weights += weight;
  }
  return gains / weights;
}

}  // namespace hopvec
