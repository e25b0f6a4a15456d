#include "host/cli/label_flags.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/cli/report.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"
#include "host/training/batches/labels.hpp"

namespace hopvec::cli {
namespace {

/// So that -1 is also the -1.0 that pandas writes.
std::optional<double> number_in(std::string_view label) {
  const auto number = io::parse_real(label);
  return number ? number : io::parse_real(label, ',');
}

/// The only negative label, if it stands beside two or more others as -1 does beside 0..k. Two
/// classes such as -1 and 1, or a scale such as -2..2, have none.
std::optional<std::string> likely_mark(const io::NodeValues& labels) {
  io::NameCollector collector;
  for (const io::NodeValue& row : labels.rows) collector.key(row.value);
  const io::Names names = collector.finish();
  std::optional<std::string> mark;
  std::size_t others = 0;
  for (const std::string& name : names) {
    if (!(number_in(name).value_or(0) < 0)) {
      ++others;
    } else if (mark && number_in(*mark) != number_in(name)) {
      return std::nullopt;
    } else {
      mark = name;
    }
  }
  return others >= 2 ? mark : std::nullopt;
}

}  // namespace

Flag UnlabelledFlags::label_flag() {
  return text_flag("--unlabelled,--unlabeled", "LABEL", "It means no label, as -1 may", label);
}

Flag UnlabelledFlags::all_classes_flag() {
  return switch_flag("--no-unlabelled,--no-unlabeled", "Even -1 is a class", all_classes);
}

void UnlabelledFlags::check(const std::string& labels_path) const {
  if (all_classes && !label.empty()) throw UsageError("--unlabelled was given with its opposite");
  if (labels_path.empty() && (all_classes || !label.empty())) {
    throw UsageError(fmt::format("--{}unlabelled needs --labels", all_classes ? "no-" : ""));
  }
}

io::NodeValues UnlabelledFlags::labelled(io::NodeValues rows) const {
  if (all_classes) return rows;
  if (!label.empty()) {
    const std::optional<double> number = number_in(label);
    const auto marked = std::erase_if(rows.rows, [&](const io::NodeValue& row) {
      return row.value == label || (number && number_in(row.value) == number);
    });
    say(fmt::format("{}: {} with {} left out, as unlabelled", rows.file,
                    io::counted(static_cast<std::int64_t>(marked), "row"), io::shown(label)));
    if (marked > 0) return rows;
  }
  if (const auto mark = likely_mark(rows)) {
    fail(
        "{}: {} may mark the nodes that have no label; if so, give --unlabelled {}, and if it is "
        "a class, --no-unlabelled",
        rows.file, io::shown(*mark), *number_in(*mark));
  }
  return rows;
}

void check_classes(const io::Labels& labels, const std::string& file) {
  // Rounded measurements repeat by chance, so fractions must repeat more often than other labels.
  constexpr std::int64_t kFewestOfAFraction = 10;
  const io::Names& names = labels.classes;
  require(names.size() > 1, "{}: every label is {}, and a classifier needs two classes or more",
          file, io::shown(names.front()));
  const auto fractions = std::ranges::count_if(names, [](const std::string& name) {
    const double number = number_in(name).value_or(0);
    return number != std::trunc(number);
  });
  const std::string what =
      fmt::format("{}: the labels, such as {},", file, io::shown(names.back()));
  check_labels_repeat(what, std::ssize(labels.of_nodes.indices), std::ssize(names),
                      2 * fractions > std::ssize(names) ? kFewestOfAFraction : kFewestOfAClass);
}

}  // namespace hopvec::cli
