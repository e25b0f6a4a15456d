// What features.hpp does for features that lie on a device. Each function waits for it.
#pragma once

#include <cstdint>

#include "host/model/feature_scaling.hpp"
#include "kernels/common/feature_steps.hpp"

namespace hopvec {

/// Scaled features, as a sparse matrix on their device.
struct SparseFeatures {
  Buffer<std::uint64_t> offsets;
  Buffer<NodeId> indices;
  Buffer<float> values;
  CsrView view = {};
};

class FeatureSurvey {
 public:
  enum Purpose { ToCount, ToWrite };  ///< Only the second takes memory for each row.

  /// Throws Error on an infinity. Messages count the rows from `first_node`.
  FeatureSurvey(const FeatureView& features, const FeatureScaling& scaling, Purpose purpose,
                std::int64_t first_node = 0);

  /// That are not zero once scaled.
  [[nodiscard]] std::int64_t entries() const { return static_cast<std::int64_t>(found_.entries); }
  /// Each throws Error on a missing value, unless the columns are scaled.
  void refuse_gaps() const;
  void write(MatrixView<float> out);
  [[nodiscard]] SparseFeatures sparse() &&;

 private:
  Context context_;
  std::int64_t first_node_;
  Buffer<ColumnScale> columns_;
  Buffer<double> divisors_;
  Buffer<std::uint64_t> lengths_;  ///< A 0, and then each row's.
  kernels::ScaledFeatures scaled_;
  kernels::FeatureFindings found_{};
};

HostMatrix<> fetched(const FeatureView& features);

}  // namespace hopvec
