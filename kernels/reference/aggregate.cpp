#include "kernels/common/aggregate.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

double weight_of(const CsrView& csr, std::int64_t entry) {
  return csr.weights == nullptr ? 1 : csr.weights[entry];
}

void write(float& target, double value, bool accumulate) {
  target = static_cast<float>(accumulate ? target + value : value);
}

template <typename T>
void aggregate_element(const AggregateArgs& args, MatrixView<const T> x, std::int64_t row,
                       std::int64_t col) {
  const CsrView& csr = args.rows.csr;
  const std::int64_t first = csr.offsets[row];
  const std::int64_t length = csr.offsets[row + 1] - first;
  double result = 0;
  std::int32_t position = kNoPosition;
  for (std::int32_t i = 0; i < length; ++i) {
    const double term = weight_of(csr, first + i) * to_float(x.row(csr.indices[first + i])[col]);
    if (args.reduction != Reduction::Max) {
      result += term;
    } else if (i == 0 || beats(static_cast<float>(term), static_cast<float>(result))) {
      // Compared as floats, so that products tie here exactly when they do on other back ends.
      result = term;
      position = i;
    }
  }
  if (args.reduction == Reduction::Mean && length > 0) result /= static_cast<double>(length);
  write(args.out.row(row)[col], result, args.accumulate);
  if (!args.argmax.empty()) args.argmax.row(row)[col] = position;
}

}  // namespace

void ReferenceBackend::aggregate(const AggregateArgs& args) {
  for (std::int64_t row = 0; row < args.out.rows; ++row) {
    for (std::int64_t col = 0; col < args.out.cols; ++col) {
      std::visit([&](auto x) { aggregate_element(args, x, row, col); }, args.x);
    }
  }
}

void ReferenceBackend::max_backward(const MaxBackwardArgs& args) {
  const CsrView& csr = args.transpose.csr;
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (std::int64_t col = 0; col < args.x_gradient.cols; ++col) {
      double sum = 0;
      for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
        const NodeId reader = csr.indices[e];
        if (args.argmax.row(reader)[col] != args.positions[e]) continue;
        sum += weight_of(csr, e) * args.out_gradient.row(reader)[col];
      }
      write(args.x_gradient.row(row)[col], sum, args.accumulate);
    }
  }
}

void ReferenceBackend::edge_dot(const EdgeDotArgs& args) {
  const CsrView& csr = args.rows.csr;
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
      double sum = 0;
      for (std::int64_t col = 0; col < args.a.cols; ++col) {
        sum += static_cast<double>(args.a.row(row)[col]) * args.b.row(csr.indices[e])[col];
      }
      args.out[e] = static_cast<float>(sum);
    }
  }
}

}  // namespace hopvec::kernels
