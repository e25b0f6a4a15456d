#pragma once

#include "hopvec/ops/topology.hpp"
#include "host/graph/csr.hpp"
#include "host/sparse/column_bands.hpp"
#include "host/sparse/gather_tuner.hpp"
#include "host/sparse/lazy.hpp"
#include "host/sparse/scheduled_rows.hpp"

namespace hopvec {

struct Topology::Data {
  Data(Context& context, const TopologyOptions& given, std::int64_t count, ScheduledRows rows,
       Locality order)
      : options(given), edges(count), matrix(std::move(rows)), locality(std::move(order)) {
    prepare(context, matrix);
  }

  TopologyOptions options;
  std::int64_t edges;
  ScheduledRows matrix;
  Locality locality;      ///< Of both sides.
  GatherTuner tuners[2];  ///< Of the matrix, and of its transpose.

  [[nodiscard]] const ScheduledRows& side(Context& context, bool transposed) const;
  /// Null unless it is reused, on a CPU, and they pay.
  [[nodiscard]] const ColumnBands* bands(Context& context, bool transposed) const;

 private:
  void prepare(Context& context, ScheduledRows& rows) const;

  Lazy<ScheduledRows> transpose_;
  Lazy<ColumnBands> bands_[2];
};

Topology topology_of(Context& context, const GivenMatrix& given, const TopologyOptions& options);

}  // namespace hopvec
