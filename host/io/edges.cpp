#include "host/io/edges.hpp"

#include <algorithm>
#include <numeric>

#include "host/io/edge_details.hpp"
#include "host/io/numpy.hpp"
#include "host/io/sides.hpp"
#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// KONECT has a weight and a time.
constexpr std::int64_t kWidestEdge = 4;

NamedEdges matrix_edges(Entries matrix, const std::string& file, const GraphOptions& options) {
  require(!options.chooses_columns(), "{}: only an edge list has columns to choose", file);
  const bool bipartite = options.bipartite.value_or(matrix.rows != matrix.cols);
  require(bipartite || matrix.rows == matrix.cols,
          "{}: with --no-bipartite the matrix must be square, but this is {} x {}", file,
          matrix.rows, matrix.cols);
  require(!options.weighted || !matrix.pattern,
          "{}: a pattern matrix has no weights for --weighted", file);
  require(!matrix.underflow || !(options.weighted || matrix.dense), "{}: a weight {}", file,
          kUnderflow);
  if (options.directed || bipartite) matrix.mirror();
  const auto nodes = static_cast<NodeId>(std::max(matrix.rows, matrix.cols));
  NamedEdges edges{file, {nodes, std::move(matrix.row), std::move(matrix.col)}};
  edges.names = positional_names(nodes, options.count_from.value_or(0));
  edges.positional = true;
  if (bipartite) {
    std::vector<NodeId> all(nodes);
    std::iota(all.begin(), all.end(), 0);
    separate_sides(edges, std::span(all).first(matrix.rows), std::span(all).first(matrix.cols));
  }
  if (options.weighted) {
    edges.list.weights = std::move(matrix.values);
  } else if (std::ranges::any_of(matrix.values, [](float value) { return value != 1; })) {
    edges.notes.emplace_back("the matrix's values unused (--weighted reads them as weights)");
  }
  return edges;
}

/// The place among an edge's `width` values that a flag chooses, or else the usual one.
int array_column(const std::string& choice, int usual, std::int64_t width, const Array& array) {
  if (choice.empty()) return usual;
  const std::int64_t position = parse_integer(choice).value_or(0);
  require(position >= 1 && position <= width,
          "{}: an array's columns have positions from 1 to {}, and {} is none", array.name(), width,
          shown(choice));
  return static_cast<int>(position - 1);
}

NamedEdges array_edges(const Array& array, bool by_rows, const GraphOptions& options) {
  const std::int64_t count = array.shape()[by_rows ? 0 : 1];
  const std::int64_t width = array.shape()[by_rows ? 1 : 0];
  require(width <= kWidestEdge && width >= (options.weighted ? 3 : 2),
          "{}: each edge has {} values, but needs from {} to {}{}", array.name(), width,
          options.weighted ? 3 : 2, kWidestEdge, options.weighted ? " for --weighted" : "");
  const bool typed = options.reads_relations();
  require(!typed || (width > 2 && !options.relation_column.empty()),
          "{}: triples need a column of relations; give its position with --relation-column",
          array.name());
  const int relation = typed ? array_column(options.relation_column, 0, width, array) : 2;
  const int source = array_column(options.source_column, relation == 0 ? 1 : 0, width, array);
  const int target = array_column(options.target_column, relation <= 1 ? 2 : 1, width, array);
  const int weight = options.weighted ? array_column(options.weight_column, 2, width, array) : -1;
  require(source != target && weight != source && weight != target,
          "{}: the source, target and weight need a column each", array.name());
  require(!options.weighted || !array.underflows(), "{}: a weight {}", array.name(), kUnderflow);
  NamedEdges edges{array.name()};
  const auto index = [&](std::int64_t edge, int part) {
    return by_rows ? edge * width + part : part * count + edge;
  };
  collect_edges(count, edges, [&](std::int64_t edge, const NameCollector& names, EdgePart& part) {
    const auto add = [&](KeyList& keys, std::int64_t at) {
      array.holds_text() ? keys.add(names, array.text(at)) : keys.add(names, array.integer(at));
    };
    add(part.sources, index(edge, source));
    add(part.targets, index(edge, target));
    if (options.weighted) part.weights.push_back(array.real(index(edge, weight)));
  });
  EdgeColumns columns{static_cast<std::size_t>(source), static_cast<std::size_t>(target)};
  if (typed) columns.relation = relation;
  if (!options.time_column.empty())
    columns.time = array_column(options.time_column, 0, width, array);
  read_details(columns, edges, [&](std::int64_t edge, std::size_t part) {
    const std::int64_t at = index(edge, static_cast<int>(part));
    return part == columns.time && array.holds_reals() ? fmt::format("{}", array.real(at))
                                                       : array.text(at);
  });
  if (width == 2 || options.weighted || typed || columns.time || std::max(source, target) > 1)
    return edges;
  edges.notes.emplace_back("each edge's third value unused (--weighted reads it as a weight)");
  if (array.holds_reals() || !options.target_column.empty() || options.bipartite == true)
    return edges;
  constexpr std::int64_t kSampleEdges = 1000;
  std::vector<std::string> seconds;
  std::vector<std::string> thirds;
  for (std::int64_t edge = 0; edge < std::min(count, kSampleEdges); ++edge) {
    seconds.push_back(array.text(index(edge, 1)));
    thirds.push_back(array.text(index(edge, 2)));
  }
  refuse_triples(edges, seconds, thirds, 1);
  return edges;
}

GraphFormat format_of(const Array& array) {
  const std::int64_t rows = array.shape()[0];
  const std::int64_t cols = array.shape()[1];
  if (std::min(rows, cols) > kWidestEdge) return GraphFormat::Matrix;
  const bool edge_rows = cols == 2 || cols == 3;
  const bool edge_columns = rows == 2 || rows == 3;
  require(edge_rows + edge_columns + (rows == cols) == 1,
          "{}: cannot tell what a {} x {} array holds; pass --format edgelist (a row for each "
          "edge), edge-index (a column for each) or matrix",
          array.name(), rows, cols);
  return edge_rows      ? GraphFormat::EdgeList
         : edge_columns ? GraphFormat::EdgeIndex
                        : GraphFormat::Matrix;
}

NamedEdges numpy_edges(const Array& array, const GraphOptions& options) {
  require(array.shape().size() == 2, "{}: a graph's array needs 2 dimensions, but this has {}",
          array.name(), array.shape().size());
  const GraphFormat format =
      options.format == GraphFormat::Auto ? format_of(array) : options.format;
  require(format != GraphFormat::AdjacencyList, "{}: an adjacency list is text", array.name());
  if (format == GraphFormat::Matrix) {
    return matrix_edges(dense_entries(array), array.name(), options);
  }
  return array_edges(array, format == GraphFormat::EdgeList, options);
}

/// PecanPy keeps the names of a matrix's rows beside it.
void name_rows(const Array& ids, NamedEdges& edges) {
  require(!edges.bipartite, "{}: it names rows and columns alike, so the graph has one side",
          ids.name());
  require(ids.size() == edges.list.nodes, "{}: {} names for {} nodes", ids.name(), ids.size(),
          edges.list.nodes);
  NameCollector names;
  std::vector<NodeId> keys(ids.size());
  for (std::int64_t row = 0; row < ids.size(); ++row) keys[row] = names.key(ids.text(row));
  for (NodeId& node : edges.list.sources) node = keys[node];
  for (NodeId& node : edges.list.targets) node = keys[node];
  resolve_keys(names, edges);
  require(edges.list.nodes == ids.size(), "{}: a name is repeated", ids.name());
  edges.positional = false;
}

NamedEdges archive_edges(Input& input, const GraphOptions& options) {
  const Archive archive = read_npz(input);
  const bool sparse = holds_sparse_matrix(archive);
  if (!sparse && archive.size() == 1) return numpy_edges(archive.begin()->second, options);
  require(sparse || (archive.contains("data") && archive.contains("IDs")),
          "{}: expected a matrix from scipy.sparse.save_npz, a PecanPy graph, or one array",
          input.name());
  NamedEdges edges = matrix_edges(
      sparse ? sparse_entries(archive, input.name()) : dense_entries(archive.at("data")),
      input.name(), options);
  if (archive.contains("IDs")) name_rows(archive.at("IDs"), edges);
  return edges;
}

NamedEdges read_any_format(Input& input, const GraphOptions& options) {
  const std::string extension = extension_of(input.name());
  const bool adjacency = options.format == GraphFormat::AdjacencyList ||
                         (options.format == GraphFormat::Auto && extension == ".adjlist");
  require(!adjacency || !options.chooses_columns(), "{}: only an edge list has columns to choose",
          input.name());
  if (is_matrix_market(input)) {
    NamedEdges edges =
        matrix_edges(read_matrix_market(input, options.negative_weights || !options.weighted),
                     input.name(), options);
    if (!options.count_from) edges.origin_in_doubt = input.name();
    return edges;
  }
  if (is_zip(input)) return archive_edges(input, options);
  if (is_npy(input)) return numpy_edges(Array(input), options);
  refuse_other_formats(input, options.text);
  if (adjacency) return read_adjacency_list(input, options);
  require(options.format == GraphFormat::Auto || options.format == GraphFormat::EdgeList,
          "{}: that --format is for a NumPy array, and this is none", input.name());
  // Without the banner, the line of sizes would be taken for an edge.
  require(extension != ".mtx" || options.format == GraphFormat::EdgeList,
          "{}: it does not start with %%MatrixMarket; pass --format edgelist if each line is an "
          "edge",
          input.name());
  for (const std::string_view other : {".gml", ".graphml", ".gexf", ".json", ".net", ".dot"}) {
    require(extension != other || options.format == GraphFormat::EdgeList,
            "{}: hopvec does not read {} files; export the edges as CSV, or pass --format edgelist "
            "if each line is an edge",
            input.name(), other);
  }
  return read_edge_list(input, options);
}

}  // namespace

std::string NamedEdges::place_of(std::size_t edge) const {
  if (details.lines.empty()) return fmt::format("{}, row {}", file, edge);
  return fmt::format("{}, line {}", file, details.lines[edge]);
}

NamedEdges read_edges(Input& input, const GraphOptions& options) {
  GraphOptions settled = options;
  settled.weighted = options.weighted || !options.weight_column.empty();
  settled.text.flag_prefix = "--";
  if (!settled.bipartite && declares_two_sides(input)) settled.bipartite = true;
  return settled_edges(read_any_format(input, settled), settled);
}

NamedEdges settled_edges(NamedEdges edges, const GraphOptions& options) {
  require(!options.count_from || edges.positional,
          "{}: --count-from is for a matrix, and this file names its nodes", edges.file);
  if (options.bipartite == true && !edges.bipartite) {
    separate_sides(edges, edges.list.sources, edges.list.targets);
  }
  edges.list.directed = options.directed;
  const EdgeList& list = edges.list;
  require(list.nodes > 0, "{}: it holds no edges", edges.file);
  require(!options.typed || !edges.details.relations.empty(),
          "{}: it has no relations, but this method needs a table of heads, relations and tails",
          edges.file);
  require(list.weights.empty() ||
              std::ranges::any_of(list.weights, [](float weight) { return weight != 0; }),
          "{}: every edge weighs 0; read it without --weighted, or give it other weights",
          edges.file);
  // Text has been checked line by line.
  for (std::size_t edge = 0; edge < list.weights.size() && !options.negative_weights; ++edge) {
    if (list.weights[edge] >= 0) continue;
    fail("{}: the weight from {} to {} is {}, but must not be negative", edges.file,
         shown(edges.names[list.sources[edge]]), shown(edges.names[list.targets[edge]]),
         list.weights[edge]);
  }
  return edges;
}

}  // namespace hopvec::io
