// The ways in which a back end can run one gather, and how their results are compared.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// Each suits every gather, and none changes a bit of a result.
struct GatherChoice {
  int slice_bytes = 0;      ///< Of each row of x in one sweep over the matrix; 0 is all of it.
  int loads_in_flight = 0;  ///< On a GPU.
  bool hot_marks = false;   ///< On a GPU: it reads the marked indices, if there are any.
  bool own_order = false;   ///< On a CPU: it ignores the order of the communities.

  friend bool operator==(const GatherChoice&, const GatherChoice&) = default;
};

/// An item is a row. It writes the row's hash, or given `differences`, compares with that.
struct HashRows {
  std::int64_t items;
  MatrixView<const float> matrix;
  std::uint64_t* hashes;
  std::uint64_t* differences = nullptr;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto atomics) const {
    std::uint64_t hash = 0;
    for (std::int64_t col = 0; col < matrix.cols; ++col) {
      const float value = matrix.row(row)[col];
      std::uint32_t bits = 0;
      memcpy(&bits, &value, sizeof bits);
      hash += std::uint64_t{bits} * static_cast<std::uint32_t>(col * 0x9E3779B2U + 1);
    }
    if (differences == nullptr) {
      hashes[row] = hash;
    } else if (hashes[row] != hash) {
      atomics.add(differences, 1);
    }
  }
};

}  // namespace hopvec::kernels
