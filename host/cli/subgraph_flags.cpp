#include "host/cli/subgraph_flags.hpp"

#include <fmt/core.h>

#include "hopvec/model.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {

Flag SubgraphFlags::readout_flag() {
  return {"--readout", "NAME", "Pool a subgraph's nodes by sum, mean or max",
          [this](const Value& value) {
            readout = value.one_of<Reduce>(
                {{"sum", Reduce::Sum}, {"mean", Reduce::Mean}, {"max", Reduce::Max}});
          }};
}

void SubgraphFlags::load(LoadedData& loaded) const {
  if (file.empty()) {
    if (readout && loaded.subgraph_names.empty()) throw UsageError("--readout needs --subgraphs");
    return;
  }
  io::Input input = io::Input::open(file.path);
  io::Subgraphs read = io::read_subgraphs(input, loaded.names, file.layout);
  io::check_origin(loaded.origin_in_doubt, input.name(), read.nodes.indices,
                   [&](NodeId node) { return std::string_view(loaded.names[node]); });
  say(fmt::format("{}: {} with {} in all", input.name(), io::counted(read.nodes.rows, "subgraph"),
                  io::counted(std::ssize(read.nodes.indices), "node")));
  loaded.data.subgraphs = std::move(read.nodes);
  loaded.subgraph_names = std::move(read.names);
  loaded.graph_labels.reset();
}

FinalTable SubgraphFlags::pooled(Context& context, FinalTable embeddings, const Csr& subgraphs,
                                 std::optional<Reduce> trained) const {
  if (subgraphs.rows == 0) return embeddings;
  return FinalTable(pool(context, std::move(embeddings).whole(), subgraphs,
                         readout.value_or(trained.value_or(Reduce::Mean))));
}

}  // namespace hopvec::cli
