#include "host/model/feature_view.hpp"

#include <utility>

#include "host/graph/csr.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {

FeatureSurvey::FeatureSurvey(const FeatureView& features, const FeatureScaling& scaling,
                             Purpose purpose, std::int64_t first_node)
    : context_(features.context),
      first_node_(first_node),
      columns_(context_, scaling.columns),
      divisors_(context_, purpose == ToWrite ? features.values.rows : 0),
      lengths_(context_, divisors_.size() + 1),
      scaled_{features.values, scaling.columns.empty() ? nullptr : columns_.data(), scaling.rows,
              scaling.usual_divisor, divisors_.data()} {
  const MatrixView<const float> x = features.values;
  OpCall(context_, "FeatureView").matrix("the features", x);
  Buffer<kernels::FeatureFindings> findings(context_, 1);
  zero(context_, findings.view());
  run_step(context_, kernels::SurveyFeatures{x.rows, scaled_,
                                             purpose == ToWrite ? lengths_.data() + 1 : nullptr,
                                             findings.data()});
  found_ = to_host(context_, findings.view()).front();
  if (!found_.infinite.found()) return;
  const std::int64_t row = found_.infinite.place() / x.cols;
  const std::int64_t col = found_.infinite.place() % x.cols;
  fail("feature {} of node {} is {}", col, first_node + row,
       value_at<float>(context_, {x.row(row), x.cols, x.device}, col));
}

void FeatureSurvey::refuse_gaps() const {
  if (!found_.gap.found()) return;
  fail("feature {} of node {} is missing, and only scaled features may have gaps",
       found_.gap.place() % scaled_.x.cols, first_node_ + found_.gap.place() / scaled_.x.cols);
}

void FeatureSurvey::write(MatrixView<float> out) {
  refuse_gaps();
  run_step(context_, kernels::WriteDenseFeatures{out.rows * out.cols, scaled_, out});
}

SparseFeatures FeatureSurvey::sparse() && {
  refuse_gaps();
  zero(context_, lengths_.view().subspan(0, 1));
  accumulate_in_place(context_, lengths_.view());
  SparseFeatures rows{std::move(lengths_), {context_, entries()}, {context_, entries()}};
  run_step(context_, kernels::WriteSparseFeatures{scaled_.x.rows, scaled_, rows.offsets.data(),
                                                  rows.indices.data(), rows.values.data()});
  rows.view = {scaled_.x.rows,      scaled_.x.cols,
               entries(),           reinterpret_cast<const std::int64_t*>(rows.offsets.data()),
               rows.indices.data(), rows.values.data(),
               context_.device()};
  return rows;
}

HostMatrix<> fetched(const FeatureView& features) {
  Context context = features.context;
  return to_host(context, features.values);
}

}  // namespace hopvec
