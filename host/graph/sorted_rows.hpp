#pragma once

#include <span>

#include "hopvec/graph.hpp"

namespace hopvec {

/// A sparse matrix's entries in any order. Each is in range, and its weight is finite.
struct ListedEntries {
  std::int64_t rows;
  std::int64_t cols;
  std::span<const NodeId> row;
  std::span<const NodeId> col;
  std::span<const float> weights;  ///< May be empty.
  bool symmetric = false;          ///< An entry also stands for its mirror image.
};

enum class Repeats { KeepLargest, AddUp };

/// Each row lists its columns in order, and each of them once.
Csr sorted_rows(const ListedEntries& listed, Repeats repeats);

}  // namespace hopvec
