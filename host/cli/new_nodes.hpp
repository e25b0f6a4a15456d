#pragma once

#include "hopvec/model.hpp"
#include "host/io/names.hpp"

namespace hopvec::cli {

/// Embeds a graph with a model that knows its training nodes by name. The graph may lack some of
/// them and have others. Throws Error if it has none.
HostMatrix<> embed_by_name(Context& context, const Model& model, const Graph& graph,
                           const io::Names& names);

}  // namespace hopvec::cli
