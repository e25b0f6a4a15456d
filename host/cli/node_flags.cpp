#include "host/cli/node_flags.hpp"

#include <fmt/core.h>

#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {

Flag NodeFlags::features_flag() {
  return text_flag("--features", "FILE", "Node features: .npy, .npz, .mtx or a table", features);
}

Flag NodeFlags::labels_flag() {
  return text_flag("--labels", "FILE", "Rows of a node and a label", labels);
}

Flag NodeFlags::split_flag() {
  return text_flag("--split", "FILE", "Rows of a node and train, val or test", split);
}

Flag NodeFlags::node_column_flag() {
  return text_flag("--node-column", "COLUMN", "Where tables of nodes keep the name", node_column);
}

Flag NodeFlags::label_column_flag() {
  return text_flag("--label-column", "COLUMN", "Where --labels keeps the label", label_column);
}

Flag NodeFlags::split_column_flag() {
  return text_flag("--split-column", "COLUMN", "Where --split keeps the part", split_column);
}

void NodeFlags::check_split_column() const {
  if (split.empty() && !split_column.empty()) throw UsageError("--split-column needs --split");
}

io::NodeValues NodeFlags::read_labels(const io::Names& nodes) const {
  io::Input input = io::Input::open(labels);
  return io::read_labels(input, nodes, {labels_layout, node_column, label_column});
}

io::NodeValues NodeFlags::read_split(const io::Names& nodes) const {
  io::Input input = io::Input::open(split);
  return io::read_split(input, nodes, {split_layout, node_column, split_column});
}

io::NamedRows load_embeddings(const std::string& path, const io::TextOptions& layout) {
  io::NamedRows rows = io::read_rows(path, {layout});
  say(fmt::format("{}: {} of {}{}", rows.file, io::counted(std::ssize(rows.names), "vector"),
                  io::counted(io::width_of(rows.values), "dimension"),
                  rows.positional ? ", named by their rows from 0" : ""));
  return rows;
}

Flag embeddings_flag(std::string names, std::string& path) {
  return text_flag(std::move(names), "FILE", "In any format that embed writes", path);
}

io::Names unembedded_nodes(const io::NodeValues& labels, const io::NamedRows& rows,
                           std::string_view fate) {
  constexpr std::size_t kMostPercent = 10;
  io::Names missing = io::unknown_nodes(labels, rows.names);
  if (missing.empty()) return missing;
  const std::size_t labelled = io::unknown_nodes(labels, {}).size();
  const std::string fact =
      fmt::format("{} has no vector for {} of the {} nodes in {}, such as {}", rows.file,
                  missing.size(), labelled, labels.file, io::shown(missing.back()));
  // Labels that count from 1 miss only one row of an array, and are all on the wrong nodes.
  require(!rows.positional, "{}: it holds no names, so its rows are the nodes {} to {}", fact,
          io::shown(rows.names.front()), io::shown(rows.names.back()));
  require(100 * missing.size() <= kMostPercent * labelled, "{}; its names are such as {}", fact,
          io::shown(rows.names.back()));
  say(fmt::format("{}; they are {}", fact, fate));
  return missing;
}

io::Labels load_labels(const io::NodeValues& rows, const io::Names& nodes) {
  io::Labels labels = io::to_labels(rows, nodes);
  std::vector<std::string> examples;
  for (const std::string& name : labels.classes) {
    if (examples.size() < 5 || &name == &labels.classes.back()) examples.push_back(io::shown(name));
  }
  if (examples.size() < labels.classes.size()) examples.insert(examples.end() - 1, "...");
  say(fmt::format("{}: {} ({}) on {}{}{}", rows.file,
                  io::counted(std::ssize(labels.classes), "class"), joined(examples),
                  io::counted(labels.labelled_nodes, "node"),
                  labels.several_to_a_node() ? ", some with several" : "", rows.note));
  return labels;
}

Split load_split(const io::NodeValues& rows, const io::Names& nodes, const io::Labels& labels) {
  Split split = io::to_split(rows, nodes, labels.of_nodes);
  const std::int64_t unused = std::ssize(rows.rows) - std::ssize(split.train) -
                              std::ssize(split.validation) - std::ssize(split.test);
  say(fmt::format("{}: {} train, {} val, {} test{}{}", rows.file, split.train.size(),
                  split.validation.size(), split.test.size(),
                  unused == 0 ? ""
                              : fmt::format("; {} left out, as repeated or unlabelled",
                                            io::counted(unused, "row")),
                  rows.note));
  return split;
}

}  // namespace hopvec::cli
