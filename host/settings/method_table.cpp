// To add a method, add a row. A flag that a row does not list is an error with that method.
#include "host/settings/method_table.hpp"

namespace hopvec::settings {
namespace {

Method unsupervised_gcn() {
  Method method = unsupervised_sage(Aggregator::Gcn);
  std::get<AggregationEncoder>(method.encoder).combine = Combine::None;
  return method;
}

Method gae() {
  Method method = unsupervised_gcn();
  method.similarity = EdgeSimilarity{};
  return method;
}

}  // namespace

const std::vector<MethodEntry>& method_table() {
  const std::string training = " --dimensions --epochs --learning-rate --checkpoint ";
  const std::string table_training = training + " --init ";
  const std::string classifier = training + " --rare-classes ";
  const std::string walks = " --walk-length --num-walks --window-size --negatives ";
  const std::string skipgram = table_training + walks + " --strict-fp32 ";
  const std::string bias = " --p --q ";
  const std::string network =
      " --features --scale-features --dropout --weight-decay --strict-fp32 ";
  const std::string layers = network + " --layers ";
  const std::string aggregator = " --aggregator ";
  const std::string sampled = " --fanout --batch-size ";
  const std::string edges = " --negatives --weight-decay --normalize ";
  const std::string solver = " --dimensions --normalize --strict-fp32 ";
  const std::string pmi = " --negatives --steps --contexts ";
  const std::string rows = " --layers --dropout --negatives --strict-fp32 ";

  static const std::vector<MethodEntry> table = {
      {"embed", "node2vec", "Skip-gram on biased random walks", [] { return node2vec(); },
       skipgram + bias},
      {"embed", "deepwalk", "Skip-gram on uniform random walks", deepwalk, skipgram},
      {"embed", "sage", "GraphSAGE on features, trained on walks",
       [] { return unsupervised_sage(); }, training + walks + bias + layers + aggregator + sampled},
      {"embed", "gcn", "Graph convolutional network, trained on walks", unsupervised_gcn,
       training + walks + bias + layers + sampled},
      {"embed", "gae", "Graph autoencoder: the same, trained on edges", gae,
       training + " --negatives " + layers + sampled},
      {"embed", "eigenmaps", "Laplacian eigenmaps", eigenmaps, solver},
      {"embed", "factorization", "Inner products fitted to edge weights", factorization,
       table_training + edges},
      {"embed", "line", "LINE: negative sampling on edges", line,
       table_training + edges + " --order "},
      {"embed", "hope", "HOPE: factors of the Katz index", hope, solver + " --steps --decay "},
      {"embed", "grarep", "GraRep: factors of each step's mutual information", grarep,
       solver + pmi},
      {"embed", "netmf", "NetMF: factors of the matrix that DeepWalk estimates", netmf,
       solver + pmi},
      {"embed", "sdne", "Autoencoder of each node's edges", sdne,
       training + rows + " --first-order "},
      {"embed", "dngr", "Denoising autoencoder of random surfing's PMI", dngr,
       training + rows + " --surfing "},
      {"embed", "roles", "Structural roles from the degrees around a node", roles,
       " --dimensions --hops "},
      {"embed", "graphwave", "Structural roles from heat wavelets; quadratic time", graphwave,
       " --dimensions --heat-scale ",
       "graphwave takes quadratic time, nodes x edges; --method roles takes linear time"},
      {"train", "sage", "GraphSAGE on features, trained on labels", [] { return sage(); },
       classifier + layers + aggregator + sampled},
      {"train", "gcn", "Graph convolutional network", gcn, classifier + layers + sampled},
      {"train", "gnn", "Scarselli's fixed-point network", gnn,
       classifier + network + " --contraction --tolerance "},
      {"train", "gin", "Graph isomorphism network, for whole graphs", gin,
       classifier + layers + " --subgraphs --readout --folds --batch-size "},
  };
  return table;
}

}  // namespace hopvec::settings
