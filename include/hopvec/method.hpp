// A method is one encoder, one similarity, one decoder and one loss, and how to optimise them.
// Later versions add alternatives to the variants, so visit them with a default case.
#pragma once

#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

#include "hopvec/objective.hpp"
#include "hopvec/ops/dense.hpp"
#include "hopvec/ops/layer.hpp"
#include "hopvec/ops/optimizer.hpp"
#include "hopvec/ops/walk.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// One free vector for each node.
struct LookupEncoder {
  int dimensions = 128;
  bool context_table = true;  ///< Targets are read from a second table, as in word2vec.
  /// Train two halves apart and join them: the first without a context table, the second with one.
  bool halves = false;
  bool normalize = false;  ///< Scale each finished row to unit length, its parts weighing the same.
  /// LightGCN's: a node's vector adds up the table and this many rounds of its neighbours' sums,
  /// each edge divided by the root of its ends' degrees. Only for ranking edges.
  int rounds = 0;
};

enum class Aggregator {
  Mean,
  Sum,
  Max,
  MaxPool,  ///< The maximum of relu(h * W + b), with W and b learnt for each layer.
  Gcn,
  /// GAT's: the sum of h * W over a node's neighbours and itself, under a learnt softmax. Edge
  /// weights multiply its exponentials. Dropout also falls on its coefficients.
  Attention
};

/// A stack of layers over node features: h = activation(COMBINE(h, AGGREGATE(h)) * W + b).
struct AggregationEncoder {
  /// Each layer's width. The last is the embedding and has no activation, unless the decoder is a
  /// classifier: that adds one more layer, with a logit for each class.
  std::vector<int> widths = {128, 128};
  Aggregator aggregator = Aggregator::Mean;
  Combine combine = Combine::Concat;
  Activation activation = Activation::Relu;
  bool normalize = false;  ///< Scale each layer's rows to unit length, logits aside.
  float dropout = 0;       ///< Of each aggregation's input, or else of a readout's result.
  /// Make each column's unit and offset not matter, by the rule in docs/methods/networks.md. A
  /// model keeps the scaling that the training features gave.
  bool scale_features = true;
  int dense_layers = 0;  ///< Further layers of the same width after each aggregation; GIN has one.
  /// For Aggregator::Attention. It must divide each width, and 0 takes the most that do, up to 8.
  /// A layer that gives logits has one.
  int heads = 0;
  /// Above 0, it reads a learnt vector of this width for each node, in place of features. Its model
  /// is then the table of its embeddings. Only for ranking edges.
  int learnt_inputs = 0;
};

/// Scarselli's graph neural network: the states that a contraction over each node's neighbours
/// converges to. A classifier is a linear map of them.
struct FixedPointEncoder {
  int dimensions = 32;
  float contraction = 0.9F;  ///< Below 1. Nearer to it, states reach further and cost more.
  float tolerance = 1e-3F;   ///< Of the states' error, as a share of the longest state.
  float dropout = 0;
  bool scale_features = true;  ///< As in AggregationEncoder.
};

/// Dense layers over a node's row of the graph, which has a column for each training node.
struct NeighborhoodEncoder {
  std::vector<int> widths = {128, 128};  ///< The last is the embedding.
  /// At 0 a row holds the node's edge weights. Above it, a row holds the positive PMI of a random
  /// surfer who takes another step with this probability, and otherwise restarts.
  float surfing = 0;
  float dropout = 0;  ///< Of the row's entries, while training.
};

using Encoder =
    std::variant<LookupEncoder, AggregationEncoder, FixedPointEncoder, NeighborhoodEncoder>;

/// Nodes are similar if they are close on random walks. An epoch is walks_per_node fresh walks
/// from every node, or more if dead ends cut them short.
struct WalkSimilarity {
  int walk_length = 80;  ///< In nodes.
  int walks_per_node = 10;
  int window = 10;
  WalkBias bias = {};
};

/// The pairs are the edges, in both directions if undirected, and their values the weights. Each
/// epoch deals them into new batches.
struct EdgeSimilarity {};

/// Nodes are compared with their labels. It goes with Decoder::Classifier.
struct LabelSimilarity {};

/// Subgraphs are compared with their labels. Each is encoded apart from the rest of the graph, and
/// its nodes are pooled. It goes with Decoder::Classifier, which is a linear map of the result.
struct SubgraphLabelSimilarity {
  Reduce readout = Reduce::Sum;  ///< Sum, Mean or Max.
  int batch_size = 32;           ///< Subgraphs in a step.
};

/// A node is compared with the row that a NeighborhoodEncoder read, or under another encoder with
/// its edges' weights. It goes with Decoder::Unary.
struct RowSimilarity {
  float first_order = 0;  ///< The weight of a further term: each edge's squared length.
};

struct PairList {
  std::vector<NodeId> sources = {};
  std::vector<NodeId> targets = {};
  std::vector<float> values = {};  ///< Empty means 1 for every pair.
};

/// The caller's own pairs. `fill` is given an empty list for each batch of each epoch.
struct CustomSimilarity {
  std::int64_t batches_per_epoch = 1;
  std::function<void(int epoch, std::int64_t batch, PairList& pairs)> fill = {};
};

/// The Katz index: the sum of (decay / |A|)^(k - 1) * A^k for k from 1 to `steps`, where A is the
/// adjacency matrix and |A| its largest singular value. It is factorized by a solver.
struct KatzSimilarity {
  int steps = 8;
  double decay = 0.5;  ///< From 0, and below 1.
};

/// Pointwise mutual information between a walk's start and the nodes of its next `steps` steps,
/// less log(Method::negatives) and cut off at 0. No walks are sampled: a solver computes the
/// matrix, and factorizes it approximately.
struct PmiSimilarity {
  int steps = 10;
  bool separate_steps = false;  ///< A matrix for each step, with an equal share of the dimensions.
  /// The most columns. In a graph with more nodes, a column stands for a random group of them.
  int contexts = 4096;
};

/// The degrees that random walks of up to `hops` steps meet. Its cost is linear in the edges.
struct DegreeSignature {
  int hops = 3;
};

/// How heat spreads from the node, after each of these times. Its cost is nodes x edges.
struct WaveletSignature {
  std::vector<float> scales = {1, 2};  ///< Above 0, and at most 100.
};

/// The squared distance between signatures of the structure around two nodes, wherever they are. It
/// goes with Decoder::SquaredDistance and Loss::Squared, and the embeddings are the signatures.
struct RoleSimilarity {
  std::variant<DegreeSignature, WaveletSignature> signature = {};
};

using Similarity = std::variant<WalkSimilarity, EdgeSimilarity, LabelSimilarity, CustomSimilarity,
                                SubgraphLabelSimilarity, RowSimilarity, KatzSimilarity,
                                PmiSimilarity, RoleSimilarity>;

/// Trains an AggregationEncoder on mini-batches, with LabelSimilarity or on any pairs. Embeddings
/// and scores still come from whole neighbourhoods.
struct NeighborSampling {
  /// The most neighbours drawn for a node, for each layer, outwards from the batch. A classifier's
  /// layer counts. Empty trains on the whole graph in every step.
  std::vector<int> fanout = {};
  /// About how many training nodes, nodes of walks, or edges make one step. It is also the most
  /// pairs that a CustomSimilarity may give.
  int batch_size = 1024;
};

/// For EdgeSimilarity with Loss::Softmax, which ranks each edge's end among Method::negatives nodes
/// that a step shares. Method::epochs is then the most. docs/methods/links.md has the schedule.
struct Ranking {
  float temperature = 1;     ///< Divides the scores. 0 chooses it on the edges that are held out.
  float regularization = 0;  ///< With relations: the weight of the cubes of a link's numbers (N3).
  /// The most of the edges that decide when to stop. The last epochs train on them too.
  float held_out = 0.05F;
};

/// As a Method's weight decay, and that of sage(), gcn(), gat() and gnn(): Trainer takes 5e-4 for
/// up to 140 training labels, and 5e-4 * 140 / labels for more.
inline constexpr float kDecayByLabels = -1;

struct Method {
  Encoder encoder = {};
  Similarity similarity = {};
  Decoder decoder = Decoder::Dot;
  Loss loss = Loss::NegativeSampling;
  int negatives = 5;  ///< Sampled for each pair, by degree to the power 3/4.
  OptimizerOptions optimizer = {};
  int epochs = 1;
  std::int64_t batch_pairs = 16384;  ///< About how many pairs of walks or edges make one step.
  NeighborSampling sampling = {};
  /// A classifier leans towards any class with few training nodes, for the sake of its F1. With
  /// such a class, Combine::None on nodes becomes Combine::Concat.
  bool find_rare_classes = true;
  Ranking ranking = {};
};

HOPVEC_API Method deepwalk();
HOPVEC_API Method node2vec(WalkBias bias = {});
/// GraphSAGE trained on labels.
HOPVEC_API Method sage(Aggregator aggregator = Aggregator::Mean);
/// GraphSAGE trained on random walks.
HOPVEC_API Method unsupervised_sage(Aggregator aggregator = Aggregator::Mean);
HOPVEC_API Method gcn();
/// The graph attention network, trained on labels.
HOPVEC_API Method gat();
/// Structural roles, from the degrees around each node.
HOPVEC_API Method roles();
/// Structural roles, from heat wavelets. Its time is quadratic.
HOPVEC_API Method graphwave();
/// Laplacian eigenmaps.
HOPVEC_API Method eigenmaps();
/// Graph factorization.
HOPVEC_API Method factorization();
/// LINE, of first and second order.
HOPVEC_API Method line();
HOPVEC_API Method hope();
HOPVEC_API Method grarep();
HOPVEC_API Method netmf();
HOPVEC_API Method gnn();
/// The graph isomorphism network, trained on the labels of subgraphs or whole graphs.
HOPVEC_API Method gin();
HOPVEC_API Method sdne();
HOPVEC_API Method dngr();
/// LightGCN, to recommend links.
HOPVEC_API Method lightgcn();
/// A network that is trained to rank edges, none of which it reads in the step that ranks it.
HOPVEC_API Method link_predictor(Aggregator aggregator = Aggregator::Gcn);
/// These three train on Dataset::triples.
HOPVEC_API Method complex();
HOPVEC_API Method distmult();
HOPVEC_API Method transe();
/// A method that trains on labels, changed to fit Dataset::targets with Loss::Squared.
HOPVEC_API Method regression(Method classifier);

}  // namespace hopvec
