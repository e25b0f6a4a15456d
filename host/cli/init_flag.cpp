#include "host/cli/init_flag.hpp"

#include "host/cli/node_flags.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {

InitialEmbeddings InitialEmbeddings::load(const std::string& path, const io::Names& names,
                                          Report& report) {
  if (path.empty()) return {};
  io::NamedRows rows = load_embeddings(path);
  InitialEmbeddings initial{io::to_dense(std::move(rows.values)), {}};
  std::int64_t known = 0;
  for (const std::string& name : rows.names) {
    initial.nodes.push_back(io::find_name(names, name).value_or(kNoNode));
    known += initial.nodes.back() == kNoNode ? 0 : 1;
  }
  require(known > 0, "{} has a vector for none of the graph's nodes", rows.file);
  say(fmt::format("nodes that start from those: {}; new: {}; no longer in the graph: {}", known,
                  std::ssize(names) - known, std::ssize(rows.names) - known));
  report.add_detail("initialized_nodes", known);
  return initial;
}

}  // namespace hopvec::cli
