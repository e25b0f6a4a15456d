// The epoch command: GraphSAGE on sampled batches, in the usual setting for ogbn-products, or with
// its defaults on the whole graph. bench/python/protocol.py holds the former for the peer.
#include <fmt/core.h>

#include <chrono>
#include <vector>

#include "bench/harness/bench.hpp"
#include "hopvec/trainer.hpp"
#include "host/graph/generate.hpp"

namespace hopvec::bench {
namespace {

constexpr int kFeatures = 100;
constexpr int kClasses = 47;
constexpr int kHidden = 256;
constexpr int kTrainingPercent = 8;

Graph graph_of(CsrView rows) {
  EdgeList edges{static_cast<NodeId>(rows.rows)};
  for (NodeId node = 0; node < rows.rows; ++node) {
    for (std::int64_t e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
      if (rows.indices[e] > node) break;
      edges.sources.push_back(node);
      edges.targets.push_back(rows.indices[e]);
    }
  }
  return Graph(edges);
}

/// A node's features tell its class, so the accuracy shows that the steps did their work.
Dataset labelled(CsrView rows) {
  Dataset data{.graph = graph_of(rows), .labels = {rows.rows, kClasses}};
  for (NodeId node = 0; node < rows.rows; ++node) {
    data.labels.indices.push_back(node % kClasses);
    data.labels.offsets.push_back(node + 1);
    if (node % 100 < kTrainingPercent) data.split.train.push_back(node);
  }
  data.features = community_features(data.labels.indices, kFeatures, 2, 0);
  return data;
}

}  // namespace

bool time_epochs(Bench& bench) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  Method method = sage();
  method.epochs = bench.options.whole_graph ? 8 : 2;  // The first warms up.
  if (!bench.options.whole_graph) {
    std::get<AggregationEncoder>(method.encoder).widths = {kHidden, kHidden};
    method.sampling = {{10, 10, 10}, 1024};
  }
  for (const std::string& name : bench.options.graphs) {
    Context context = bench.context();
    Trainer trainer(context, method, labelled(bench.graphs.get(name)));
    std::vector<Clock::time_point> ends;
    // The end of an epoch waits for the device.
    const TrainingReport report = trainer.fit([&](const Progress& progress) {
      if (progress.steps_done % (progress.steps / method.epochs) == 0) ends.push_back(Clock::now());
      return true;
    });
    fmt::print(R"({{"graph": "{}", "epoch_seconds": {:.4f}, "inference_seconds": {:.4f}, )"
               R"("train_accuracy": {:.4f}, "peak_bytes": {}}})"
               "\n",
               name, Seconds(ends.back() - ends.front()).count() / (method.epochs - 1),
               Seconds(Clock::now() - ends.back()).count(), report.train_accuracy.value_or(0),
               context.memory().peak_bytes);
  }
  return true;
}

}  // namespace hopvec::bench
