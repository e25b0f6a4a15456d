#include "host/cli/init_flag.hpp"

#include "host/cli/node_flags.hpp"
#include "host/io/origin.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {

InitialEmbeddings InitialEmbeddings::load(const std::string& path, const io::TextOptions& layout,
                                          const LoadedData& loaded, Report& report) {
  if (path.empty()) return {};
  io::NamedRows rows = load_embeddings(path, layout);
  if (rows.positional && loaded.names.front() == "1" && loaded.matrix) count_rows_from(1, rows);
  io::check_origin(loaded.origin_in_doubt, rows.file, rows.names);
  const io::Names& names = loaded.names;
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
