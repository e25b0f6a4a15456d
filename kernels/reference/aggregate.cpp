#include "kernels/common/aggregate.hpp"

#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

double weight_of(const CsrView& csr, std::int64_t entry) {
  return csr.weights == nullptr ? 1 : csr.weights[entry];
}

void write(float& target, double value, bool accumulate) {
  target = static_cast<float>(accumulate ? target + value : value);
}

/// Entry by entry: going down each column in turn would miss the cache on every term of a hub.
template <typename T>
void aggregate_row(const AggregateArgs& args, MatrixView<const T> x, std::int64_t row) {
  const CsrView& csr = args.rows.csr;
  const std::int64_t first = csr.offsets[row];
  const std::int64_t length = csr.offsets[row + 1] - first;
  const std::int64_t width = args.out.cols;
  const bool sums = args.reduction != Reduction::Max;
  std::vector<double> results(width);
  std::vector<std::int32_t> positions(width, kNoPosition);
  for (std::int32_t i = 0; i < length; ++i) {
    const double weight = weight_of(csr, first + i);
    const T* neighbor = x.row(csr.indices[first + i]);
    for (std::int64_t col = 0; col < width; ++col) {
      const double term = weight * to_float(neighbor[col]);
      if (sums) {
        results[col] += term;
      } else if (i == 0 || beats(static_cast<float>(term), static_cast<float>(results[col]))) {
        // Compared as floats, so that products tie here exactly when they do on other back ends.
        results[col] = term;
        positions[col] = i;
      }
    }
  }
  const bool divides = args.reduction == Reduction::Mean && length > 0;
  for (std::int64_t col = 0; col < width; ++col) {
    if (divides) results[col] /= static_cast<double>(length);
    write(args.out.row(row)[col], results[col], args.accumulate);
    if (!args.argmax.empty()) args.argmax.row(row)[col] = positions[col];
  }
}

}  // namespace

void ReferenceBackend::aggregate(const AggregateArgs& args) {
  for (std::int64_t row = 0; row < args.out.rows; ++row) {
    std::visit([&](auto x) { aggregate_row(args, x, row); }, args.x);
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
