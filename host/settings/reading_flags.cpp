#include "host/settings/reading_flags.hpp"

#include <fmt/core.h>

#include "host/io/text.hpp"

namespace hopvec::settings {
namespace {

char delimiter_of(const Value& value) {
  if (value.text == "\\t" || value.text == "tab") return '\t';
  if (value.text == "space") return ' ';
  if (value.text.size() == 1 && value.text.find_first_of("\"\r\n") != 0) return value.text[0];
  throw UsageError(fmt::format("--delimiter is {}, but must be one character, tab or space",
                               io::shown(value.text)));
}

io::GraphFormat format_of(const Value& value) {
  return value.one_of<io::GraphFormat>({{"auto", io::GraphFormat::Auto},
                                        {"edgelist", io::GraphFormat::EdgeList},
                                        {"adjlist", io::GraphFormat::AdjacencyList},
                                        {"edge-index", io::GraphFormat::EdgeIndex},
                                        {"matrix", io::GraphFormat::Matrix}});
}

}  // namespace

FlagGroup ReadingFlags::group() {
  io::TextOptions& text = options.text;
  return {
      "Reading the graph (the layout is worked out unless given)",
      {either_flag("--weighted", "Read the edges' weights", weighted, true),
       either_flag("--unweighted", "", weighted, false),
       either_flag("--directed", "Edges run from source to target only", directed, true),
       either_flag("--undirected", "", directed, false),
       {"--format", "NAME", "edgelist, adjlist, edge-index or matrix",
        [this](const Value& value) { options.format = format_of(value); }},
       {"--delimiter", "CHAR", "What separates fields",
        [&text](const Value& value) { text.delimiter = delimiter_of(value); }},
       text_flag("--source-column", "COLUMN", "By name, or by position from 1",
                 options.source_column),
       text_flag("--target-column", "COLUMN", "Likewise", options.target_column),
       text_flag("--weight-column", "COLUMN", "Likewise; it implies --weighted",
                 options.weight_column),
       either_flag("--header", "There is a header (or --no-header)", text.header, true),
       either_flag("--no-header", "", text.header, false),
       either_flag("--comments", "# and % start comments (or --no-comments)", text.comments, true),
       either_flag("--no-comments", "", text.comments, false),
       {"--no-quotes", "", "Quotes are part of the names",
        [&text](const Value&) { text.quotes = false; }}}};
}

io::GraphOptions ReadingFlags::settled() const {
  if (weighted == false && !options.weight_column.empty()) {
    throw UsageError("--weight-column has no effect with --unweighted");
  }
  io::GraphOptions result = options;
  result.weighted = weighted.value_or(false);
  result.directed = directed.value_or(false);
  return result;
}

}  // namespace hopvec::settings
