// A sparse matrix as a file lists it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hopvec/graph.hpp"
#include "host/io/input.hpp"

namespace hopvec::io {

/// Every index is in range and every value finite.
struct Entries {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<NodeId> row = {};
  std::vector<NodeId> col = {};
  std::vector<float> values = {};
  bool pattern = false;    ///< The file has no values; each is 1.
  bool symmetric = false;  ///< An entry also stands for its mirror image.
  bool dense = false;      ///< The file lists zeros too, but they are left out here.
  bool underflow = false;  ///< A value was too small for a float, and became 0.

  void add(std::int64_t in_row, std::int64_t in_col, float value) {
    if (dense && value == 0) return;
    row.push_back(static_cast<NodeId>(in_row));
    col.push_back(static_cast<NodeId>(in_col));
    values.push_back(value);
  }
  /// Lists the mirror images of a symmetric matrix.
  void mirror();
};

/// Throws Error if a size does not fit a NodeId, or is so far beyond the entries that memory would
/// go to little but empty rows or columns.
void check_declared_size(const std::string& file, std::int64_t rows, std::int64_t cols,
                         std::int64_t entries);

/// With sorted rows. Repeated entries add up, as they do in SciPy.
Csr to_csr(Entries entries);

bool is_matrix_market(Input& input);
/// Coordinate or array; real, integer or pattern; general, symmetric or skew-symmetric.
Entries read_matrix_market(Input& input, bool negative_values);

}  // namespace hopvec::io
