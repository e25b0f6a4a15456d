// To add a method, add a row. It takes a flag for each option that it has, unless the row says not.
#include "host/settings/method_table.hpp"

#include <algorithm>

#include "host/model/model_data.hpp"

namespace hopvec::settings {
namespace {

/// For an aggregator that counts a node among its own neighbours.
Method unsupervised(Aggregator aggregator) {
  Method method = unsupervised_sage(aggregator);
  std::get<AggregationEncoder>(method.encoder).combine = Combine::None;
  return method;
}

Method gae() {
  Method method = unsupervised(Aggregator::Gcn);
  method.similarity = EdgeSimilarity{};
  return method;
}

std::vector<MethodEntry> rows() {
  const std::string skipgram = "--order --normalize --weight-decay ";
  const std::string solved = "--order --epochs --learning-rate --weight-decay --checkpoint --init ";
  const std::string signature = solved + "--negatives --normalize --strict-fp32 ";
  const std::string ranked = "--order --normalize --init ";
  const std::string typed = ranked + "--weight-decay ";
  return {
      {"embed", "node2vec", "Skip-gram on biased random walks", node2vec(), skipgram},
      {"embed", "deepwalk", "Skip-gram on uniform random walks", deepwalk(), skipgram + "--p --q "},
      {"embed", "sage", "GraphSAGE on features, trained on walks", unsupervised_sage()},
      {"embed", "gcn", "Graph convolutional network, trained on walks",
       unsupervised(Aggregator::Gcn)},
      {"embed", "gat", "Graph attention network, trained on walks",
       unsupervised(Aggregator::Attention)},
      {"embed", "gae", "Graph autoencoder: a GCN trained on edges", gae()},
      {"embed", "eigenmaps", "Laplacian eigenmaps", eigenmaps(), solved + "--negatives "},
      {"embed", "factorization", "Inner products fitted to edge weights", factorization(),
       "--order --strict-fp32 "},
      {"embed", "line", "LINE: negative sampling on edges", line(), "--strict-fp32 "},
      {"embed", "hope", "HOPE: factors of the Katz index", hope(), solved + "--negatives "},
      {"embed", "grarep", "GraRep: factors of each step's mutual information", grarep(), solved},
      {"embed", "netmf", "NetMF: factors of the matrix that DeepWalk estimates", netmf(), solved},
      {"embed", "sdne", "Autoencoder of each node's edges", sdne(), "--surfing --weight-decay "},
      {"embed", "dngr", "Denoising autoencoder of random surfing's PMI", dngr(),
       "--first-order --weight-decay "},
      {"embed", "roles", "Structural roles from the degrees around a node", roles(), signature},
      {"embed", "graphwave", "Structural roles from heat wavelets; quadratic time", graphwave(),
       signature,
       "graphwave takes quadratic time, nodes x edges; --method roles takes linear time"},
      {"embed", "lightgcn", "LightGCN, to recommend links", lightgcn(), ranked},
      {"embed", "sage", "GraphSAGE, trained to rank links", link_predictor(Aggregator::Mean)},
      {"embed", "gcn", "Graph convolutional network, trained to rank links",
       link_predictor(Aggregator::Gcn)},
      {"embed", "gat", "Graph attention network, trained to rank links",
       link_predictor(Aggregator::Attention)},
      {"embed", "complex", "ComplEx, for triples", complex(), typed},
      {"embed", "distmult", "DistMult, for triples whose relations are symmetric", distmult(),
       typed},
      {"embed", "transe", "TransE, for triples", transe(), typed},
      {"train", "sage", "GraphSAGE on features, trained on labels", sage()},
      {"train", "gcn", "Graph convolutional network", gcn()},
      {"train", "gat", "Graph attention network", gat()},
      {"train", "gnn", "Scarselli's fixed-point network", gnn()},
      {"train", "gin", "Graph isomorphism network, for whole graphs", gin(), "--aggregator "},
  };
}

/// Gives each row its flags.
std::vector<MethodEntry> with_flags(std::vector<MethodEntry> entries) {
  for (MethodEntry& entry : entries) {
    Method& method = entry.preset;
    std::set<std::string>& flags = entry.flags = {"--checkpoint", "--strict-fp32"};
    for (const Knob& knob : knobs_of(method)) flags.insert(knob.name());
    flags.erase(method.decoder == Decoder::Classifier ? "--negatives" : "--rare-classes");
    if (reads_features(method.encoder)) flags.insert("--features");
    if (std::holds_alternative<AggregationEncoder>(method.encoder)) flags.insert("--precision");
    if (std::holds_alternative<AggregationEncoder>(method.encoder) &&
        (ranks_edges(method) || std::holds_alternative<WalkSimilarity>(method.similarity))) {
      flags.insert("--objective");
    }
    if (std::holds_alternative<LookupEncoder>(method.encoder)) flags.insert("--init");
    if (std::holds_alternative<SubgraphLabelSimilarity>(method.similarity)) {
      flags.insert({"--subgraphs", "--readout", "--folds"});
    }
    std::erase_if(flags, [&](const std::string& flag) {
      return entry.refused.find(flag + ' ') != std::string::npos;
    });
  }
  return entries;
}

}  // namespace

bool MethodEntry::is_link_network() const {
  return ranks_edges(preset) && flags.contains("--objective");
}

std::vector<Knob> MethodEntry::knobs(Method& method) const {
  std::vector<Knob> all = knobs_of(method);
  std::erase_if(all, [&](const Knob& knob) { return !flags.contains(knob.name()); });
  return all;
}

Method MethodEntry::tuned(const std::map<std::string, Value>& given, bool regresses) const {
  Method method = regresses ? regression(preset) : preset;
  for (const Knob& knob : knobs(method)) {
    if (given.contains(knob.name())) knob.set(given.at(knob.name()));
  }
  return method;
}

const std::vector<MethodEntry>& method_table() {
  static const std::vector<MethodEntry> table = with_flags(rows());
  return table;
}

std::vector<std::string> method_names(std::string_view command, const std::string& flag) {
  std::vector<std::string> names;
  for (const MethodEntry& entry : method_table()) {
    const bool takes_it = flag.empty() || entry.flags.contains(flag);
    if (entry.command == command && takes_it && std::ranges::count(names, entry.name) == 0)
      names.push_back(entry.name);
  }
  return names;
}

const MethodEntry& find_method(std::string_view command, const Value& name, bool on_links) {
  const MethodEntry* found = nullptr;
  for (const MethodEntry& entry : method_table()) {
    if (entry.is_link_network() && !on_links) continue;
    if (entry.name == name.text && (found == nullptr || entry.command == command)) found = &entry;
  }
  if (found == nullptr) name.refuse_choices(method_names(command));
  return *found;
}

}  // namespace hopvec::settings
