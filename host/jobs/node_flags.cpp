#include "host/jobs/node_flags.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/graph/entries.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"
#include "host/training/batches/labels.hpp"

namespace hopvec::jobs {
namespace {

/// The only negative label, if it stands beside two or more others as -1 does beside 0..k. Two
/// classes such as -1 and 1, or a scale such as -2..2, have none.
std::optional<std::string> likely_mark(const io::NodeValues& labels) {
  io::NameCollector collector;
  for (const io::NodeValue& row : labels.rows) collector.key(row.value);
  std::optional<std::string> mark;
  std::size_t others = 0;
  for (const std::string& name : collector.finish()) {
    const std::optional<double> number = io::parse_with_either_mark(name);
    if (!(number.value_or(0) < 0)) {
      ++others;
    } else if (mark && io::parse_with_either_mark(*mark) != number) {
      return std::nullopt;
    } else {
      mark = name;
    }
  }
  return others >= 2 ? mark : std::nullopt;
}

io::NodeValues rows_of(const TableFile& table, decltype(io::read_labels) read,
                       const io::Names& nodes, const io::NodeTableOptions& options) {
  if (table.given != nullptr) return io::frame_values(std::get<io::Frame>(*table.given));
  io::Input input = io::Input::open(table.path);
  return read(input, nodes, options);
}

}  // namespace

Flag NodeFlags::node_column_flag() {
  return text_flag("--node-column", "COLUMN", "Where tables of nodes keep the name", node_column);
}

FlagGroup NodeFlags::label_group(std::string title) {
  return {
      std::move(title),
      {labels.flag(),
       text_flag("--label-column", "COLUMN", "Where --labels keeps the label", label_column),
       text_flag("--unlabelled,--unlabeled", "LABEL", "It means no label, as -1 may", unlabelled),
       switch_flag("--no-unlabelled,--no-unlabeled", "Even -1 is a class", all_classes)}};
}

FlagGroup NodeFlags::split_group(std::string title) {
  return {std::move(title),
          {split.flag(),
           text_flag("--split-column", "COLUMN", "Where --split keeps the part", split_column)}};
}

void NodeFlags::check() const {
  if (split.empty() && !split_column.empty()) throw UsageError("--split-column needs --split");
  if (all_classes && !unlabelled.empty())
    throw UsageError("--unlabelled was given with its opposite");
  if (labels.empty() && (all_classes || !unlabelled.empty())) {
    throw UsageError(fmt::format("--{}unlabelled needs --labels", all_classes ? "no-" : ""));
  }
}

io::NodeValues NodeFlags::read_labels(const io::Names& nodes) const {
  io::NodeValues rows =
      rows_of(labels, io::read_labels, nodes, {labels.layout, node_column, label_column});
  if (all_classes) return rows;
  if (!unlabelled.empty()) {
    // So that -1 is also the -1.0 that pandas writes.
    const std::optional<double> number = io::parse_with_either_mark(unlabelled);
    const auto marked = std::erase_if(rows.rows, [&](const io::NodeValue& row) {
      return row.value == unlabelled || (number && io::parse_with_either_mark(row.value) == number);
    });
    say(fmt::format("{}: {} with {} left out, as unlabelled", rows.file,
                    io::counted(static_cast<std::int64_t>(marked), "row"), io::shown(unlabelled)));
    if (marked > 0) return rows;
  }
  const std::optional<std::string> mark = likely_mark(rows);
  // Among measurements, one that happens to be negative does not repeat.
  if (mark && (!regression || std::ranges::count(rows.rows, *mark, &io::NodeValue::value) > 1)) {
    fail(
        "{}: {} may mark the nodes that have no label; if so, give --unlabelled {}, and if it is "
        "a {}, --no-unlabelled",
        rows.file, io::shown(*mark), *io::parse_with_either_mark(*mark),
        regression ? "value" : "class");
  }
  return rows;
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

io::Labels load_numbers(const io::NodeValues& rows, const io::Names& nodes) {
  for (const io::NodeValue& row : rows.rows) {
    if (io::is_number(row.value)) continue;
    fail("{}, {} {}: {} is no number, and --task regression needs one", rows.file, rows.unit,
         row.line, io::shown(row.value));
  }
  io::Labels labels = io::to_labels(rows, nodes);
  say(fmt::format("{}: numbers for {}{}", rows.file, io::counted(labels.labelled_nodes, "node"),
                  rows.note));
  return labels;
}

std::vector<double> targets_of(const io::Labels& labels, const io::Names& nodes,
                               const std::string& file) {
  const CsrView rows = labels.of_nodes.view();
  std::vector<double> targets(rows.rows, NAN);
  for_each_entry(rows, [&](NodeId node, NodeId label, float) {
    const std::string& text = labels.classes[label];
    const double number = io::parse_with_either_mark(text).value_or(NAN);
    if (!std::isfinite(number)) fail("{}: {} is no number", file, io::shown(text));
    if (!std::isnan(targets[node]) && targets[node] != number) {
      fail("{}: the node {} has two numbers, {} and {}", file, io::shown(nodes[node]),
           targets[node], number);
    }
    targets[node] = number;
  });
  return targets;
}

Split NodeFlags::load_split(const io::Names& nodes, const Csr& labelled,
                            const std::string& matrix) const {
  const io::NodeValues rows =
      rows_of(split, io::read_split, nodes, {split.layout, node_column, split_column});
  io::check_origin(matrix, rows.file, rows.rows, &io::NodeValue::node);
  Split parts = io::to_split(rows, nodes, labelled);
  const auto& [train, validation, test] = parts;
  const auto unused =
      std::ssize(rows.rows) - std::ssize(train) - std::ssize(validation) - std::ssize(test);
  const std::string left_out =
      "; " + io::counted(unused, "row") + " left out, as repeated or unlabelled";
  say(fmt::format("{}: {} train, {} val, {} test{}{}", rows.file, train.size(), validation.size(),
                  test.size(), unused == 0 ? "" : left_out, rows.note));
  return parts;
}

void check_classes(const io::Labels& labels, const std::string& file) {
  // Rounded measurements repeat by chance, so fractions must repeat more often than other labels.
  constexpr std::int64_t kFewestOfAFraction = 10;
  const io::Names& names = labels.classes;
  require(names.size() > 1, "{}: every label is {}, and a classifier needs two classes or more",
          file, io::shown(names.front()));
  const auto fractions = std::ranges::count_if(names, [](const std::string& name) {
    const double number = io::parse_with_either_mark(name).value_or(0);
    return number != std::trunc(number);
  });
  const std::string what =
      fmt::format("{}: the labels, such as {},", file, io::shown(names.back()));
  check_labels_repeat(what, std::ssize(labels.of_nodes.indices), std::ssize(names),
                      2 * fractions > std::ssize(names) ? kFewestOfAFraction : kFewestOfAClass);
}

}  // namespace hopvec::jobs
