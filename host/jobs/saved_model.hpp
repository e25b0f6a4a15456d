// A model that was trained earlier, as --model names it.
#pragma once

#include <string>

#include "host/jobs/node_flags.hpp"

namespace hopvec::jobs {

struct ModelFile {
  std::string path;
  const Given* given = nullptr;

  Flag flag(std::string help) { return input_flag("--model", std::move(help), path, given); }
  /// Reads the graph as its training did, unless a flag says otherwise. Throws UsageError unless it
  /// is given features exactly if it reads them.
  Model load(GraphFlags& graph, const NodeFlags& nodes) const;
};

/// Embeds a graph with a model that knows its training nodes by name. The graph may lack some of
/// them and have others. Throws Error if it has none.
HostMatrix<> embed_by_name(Context& context, const Model& model, const Graph& graph,
                           const io::Names& names);

}  // namespace hopvec::jobs
