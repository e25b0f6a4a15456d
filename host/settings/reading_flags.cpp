#include "host/settings/reading_flags.hpp"

namespace hopvec::settings {
namespace {

char delimiter_of(const Value& value) {
  if (value.text == "\\t" || value.text == "tab") return '\t';
  if (value.text == "space") return ' ';
  if (value.text.size() == 1 && value.text.find_first_of("\"\r\n") != 0) return value.text[0];
  value.refuse("one character, tab or space");
}

}  // namespace

std::vector<Flag> layout_flags(io::TextOptions& text) {
  return {
      {"--delimiter", "CHAR", "What separates fields",
       [&text](const Value& value) { text.delimiter = delimiter_of(value); }},
      either_flag("--header", "There is a header (or --no-header)", text.header, true),
      either_flag("--no-header", "", text.header, false),
      either_flag("--comments", "# and % start comments (or --no-comments)", text.comments, true),
      either_flag("--no-comments", "", text.comments, false),
      {"--no-quotes", "", "Quotes are part of the names",
       [&text](const Value&) { text.quotes = false; }}};
}

Flag count_from_flag(std::optional<int>& first) {
  return integer_flag("--count-from", "The name of a matrix's first row: 0 or 1", first, 0, 1);
}

FlagGroup ReadingFlags::group() {
  FlagGroup group{
      "Reading the graph (the layout is worked out unless given)",
      {either_flag("--weighted", "Read the edges' weights", weighted, true),
       either_flag("--unweighted", "", weighted, false),
       either_flag("--directed", "Edges run from source to target only", directed, true),
       either_flag("--undirected", "", directed, false),
       either_flag("--bipartite", "Two sides, left:NAME and right:NAME (or --no-bipartite)",
                   options.bipartite, true),
       either_flag("--no-bipartite", "", options.bipartite, false),
       count_from_flag(options.count_from),
       choice_flag<io::GraphFormat>("--format", "edgelist, adjlist, edge-index or matrix",
                                    options.format,
                                    {"auto", "edgelist", "adjlist", "edge-index", "matrix"}),
       text_flag("--source-column", "COLUMN", "By name, or by position from 1",
                 options.source_column),
       text_flag("--target-column", "COLUMN", "Likewise", options.target_column),
       text_flag("--weight-column", "COLUMN", "Likewise; it implies --weighted",
                 options.weight_column),
       text_flag("--relation-column", "COLUMN", "Likewise, for triples", options.relation_column)}};
  for (Flag& flag : layout_flags(options.text)) group.flags.push_back(std::move(flag));
  return group;
}

io::GraphOptions ReadingFlags::settled() const {
  if (weighted == false && !options.weight_column.empty()) {
    throw UsageError("--weight-column has no effect with --unweighted");
  }
  if (options.typed && (weighted == true || !options.weight_column.empty() || directed == false)) {
    throw UsageError(
        "triples are directed and have no weights, so --undirected and --weighted have no effect");
  }
  io::GraphOptions result = options;
  result.weighted = weighted.value_or(false);
  result.directed = directed.value_or(options.typed);
  return result;
}

}  // namespace hopvec::settings
