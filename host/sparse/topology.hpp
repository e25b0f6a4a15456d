#pragma once

#include "hopvec/ops/topology.hpp"
#include "host/sparse/column_bands.hpp"
#include "host/sparse/lazy.hpp"
#include "host/sparse/scheduled_rows.hpp"

namespace hopvec {

struct Topology::Data {
  Data(const TopologyOptions& given, std::int64_t count, ScheduledRows rows)
      : options(given), edges(count), matrix(std::move(rows)) {}

  TopologyOptions options;
  std::int64_t edges;
  ScheduledRows matrix;

  [[nodiscard]] const ScheduledRows& side(Context& context, bool transposed) const;
  /// Null unless it is reused, on a CPU, and they pay.
  [[nodiscard]] const ColumnBands* bands(Context& context, bool transposed) const;

 private:
  Lazy<ScheduledRows> transpose_;
  Lazy<ColumnBands> bands_[2];
};

/// Topology::from_csr(), with errors that name `what`.
Topology topology_of(Context& context, std::int64_t cols, const IndexSpan& offsets,
                     const IndexSpan& indices, const TopologyOptions& options, const char* what);

}  // namespace hopvec
