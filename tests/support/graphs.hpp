#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/graph.hpp"

namespace hopvec::test {

struct RandomCsrOptions {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  int most_entries = 8;            ///< A row has from none to this many.
  std::vector<int> hub_rows = {};  ///< The lengths of rows placed at random among the others.
  bool weighted = false;           ///< With weights in [0.25, 1.25).
  std::uint32_t seed = 0;
};

/// Rows are unsorted and may repeat a column.
Csr random_csr(const RandomCsrOptions& options);

/// From each row's columns.
Csr csr_of(std::int64_t cols, const std::vector<std::vector<NodeId>>& rows);

}  // namespace hopvec::test
