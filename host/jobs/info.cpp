#include <algorithm>

#include "host/graph/csr.hpp"
#include "host/jobs/input_flags.hpp"
#include "host/jobs/run_flags.hpp"

namespace hopvec::jobs {
namespace {

bool has_other_neighbor(CsrView rows, NodeId node) {
  const std::int64_t length = row_length(rows, node);
  return length > 1 || (length == 1 && rows.indices[rows.offsets[node]] != node);
}

}  // namespace

void info_command(const Parse& parse) {
  GraphFlags input;
  const RunFlags run;  // It never starts, as the edges must be on the host.
  Report& report = parse("Example:\n  hopvec info --input edges.csv --weighted --json",
                         {{"Files", {input.input_flag()}}, input.group()});
  input.options.negative_weights = true;
  report.begin("read");
  const LoadedData loaded = input.load(report, run);
  const Graph& graph = loaded.data.graph;
  report.end();
  const CsrView outgoing = graph.outgoing();
  const CsrView incoming = graph.incoming();
  std::int64_t isolated = 0;
  std::int64_t max_degree = 0;
  for (NodeId node = 0; node < graph.nodes(); ++node) {
    isolated += !has_other_neighbor(outgoing, node) && !has_other_neighbor(incoming, node);
    max_degree = std::max(max_degree, row_length(outgoing, node));
  }
  report.add("nodes", graph.nodes());
  if (loaded.data.left_nodes > 0) {
    report.add("left_nodes", loaded.data.left_nodes);
    report.add("right_nodes", graph.nodes() - loaded.data.left_nodes);
  }
  report.add("edges", graph.edges());
  if (!loaded.relation_names.empty()) {
    report.add("triples", std::ssize(loaded.data.triples.heads) - loaded.duplicates);
    report.add("relations", std::ssize(loaded.relation_names));
  }
  report.add("directed", graph.directed());
  report.add("weighted", graph.weighted());
  report.add("duplicates", loaded.duplicates);
  report.add("self_loops", graph.self_loops());
  report.add("isolated_nodes", isolated);
  report.add("mean_degree", static_cast<double>(outgoing.entries) / graph.nodes());
  report.add("max_degree", max_degree);
}

}  // namespace hopvec::jobs
