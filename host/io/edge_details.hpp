// Reads the relations and times of edges, and keeps their lines.
#pragma once

#include <functional>

#include "host/io/edge_text.hpp"

namespace hopvec::io {

/// For delimited text, which several threads read in parts.
class DetailReader {
 public:
  struct Part {
    KeyList relations;
    EdgeDetails rest;
  };

  DetailReader(const EdgeColumns& columns, const GraphOptions& options, NamedEdges& edges);

  /// Whether it needs to see every row.
  [[nodiscard]] bool reads() const { return columns_.relation || columns_.time || keeps_lines_; }
  void read(Table& row, Part& part) const;
  /// As in Table::read_rest().
  void take(Part& part, std::int64_t shift, double growth);
  void finish();

 private:
  const EdgeColumns& columns_;
  bool keeps_lines_;
  bool keeps_rows_;
  EdgeDetails& details_;
  NameCollector relations_;
};

/// For edges in memory, whose ends have been read.
void read_details(const EdgeColumns& columns, NamedEdges& edges,
                  const std::function<std::string(std::int64_t edge, std::size_t column)>& cell);

}  // namespace hopvec::io
