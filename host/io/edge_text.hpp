// Graphs as delimited text, and what arrays of edges share with them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/io/edges.hpp"
#include "host/io/table.hpp"

namespace hopvec::io {

NamedEdges read_edge_list(Input& input, const GraphOptions& options);
NamedEdges read_adjacency_list(Input& input, const GraphOptions& options);

/// The edges that one thread reads from a part of a file.
struct EdgePart {
  KeyList sources;
  KeyList targets;
  std::vector<float> weights;

  /// See append() for `growth`.
  void append_to(EdgeList& list, NameCollector& names, double growth);
};

/// Turns the keys that `edges` holds into node ids, and names the nodes.
void resolve_keys(NameCollector& names, NamedEdges& edges);

/// Fills `edges` on several threads. add(edge, names, part) adds one to a part.
template <typename Add>
void collect_edges(std::int64_t count, NamedEdges& edges, const Add& add) {
  constexpr std::int64_t kEdgesInPart = 1 << 14;
  NameCollector names;
  std::vector<EdgePart> parts(64);
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t round = std::min(count - done, kEdgesInPart * std::ssize(parts));
    for_each_piece(round, kEdgesInPart, [&](std::int64_t first, std::int64_t last) {
      // Side by side, the parts would share cache lines.
      EdgePart part = std::move(parts[first / kEdgesInPart]);
      for (std::int64_t edge = done + first; edge < done + last; ++edge) add(edge, names, part);
      parts[first / kEdgesInPart] = std::move(part);
    });
    done += round;
    const double growth = static_cast<double>(count) / static_cast<double>(done);
    for (EdgePart& part : parts) part.append_to(edges.list, names, growth);
  }
  resolve_keys(names, edges);
}

/// Gives them their sides and direction. Throws Error if they or their weights are of no use.
NamedEdges settled_edges(NamedEdges edges, const GraphOptions& options);

// Which columns hold an edge.

inline constexpr std::string_view kColumnFlags = "--source-column and --target-column";

struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight = {};
  std::string weight_key = {};  ///< If the weights are among NetworkX's attributes.
  bool may_be_triples = false;  ///< Nothing says what the column after the ends holds.
  std::optional<std::size_t> relation = {};
  std::optional<std::size_t> time = {};
};

bool is_edge_header(Cells row, const GraphOptions& options);
/// Notes its choices in `edges`. Throws Error if they are in doubt.
EdgeColumns choose_columns(const Table& table, const GraphOptions& options, NamedEdges& edges);
bool names_weights(Cells header);
bool is_relation_column(Cells header, std::size_t column);

// What parses as a list of edges, but is something else.

/// The row that a table starts with. It has no fields if a flag or a header says that it is an
/// edge.
SampleRow possible_counts(const Table& table, const TextOptions& text);
void refuse_other_width(const Table& table, const SampleRow& first);
/// Throws Error if the first edge holds the counts of the other edges and their nodes.
void refuse_counts(const Table& table, const SampleRow& first, const NamedEdges& edges);
/// Throws Error if the header, or else the sort of cells, has a relation in the column `second`,
/// between two things of one kind.
void refuse_shape_of_triples(const Table& table, std::size_t second);
/// Throws Error if the targets are few, like relations, while the column after them names nodes.
/// `seconds` and `thirds` are those two columns' first cells; `second` is the first one's position.
void refuse_triples(const NamedEdges& edges, std::span<const std::string> seconds,
                    std::span<const std::string> thirds, std::size_t second);
/// Throws Error if the header names two kinds of thing, and a name is at both ends.
void refuse_merged_sides(const Table& table, const EdgeColumns& columns, const NamedEdges& edges);
/// Both of those, as far as the options leave them open.
void refuse_other_kinds(const Table& table, const EdgeColumns& columns, const GraphOptions& options,
                        const NamedEdges& edges);
/// Says what might be a header or a row of totals, though nothing proves it.
void note_odd_names(bool has_header, NamedEdges& edges);

}  // namespace hopvec::io
