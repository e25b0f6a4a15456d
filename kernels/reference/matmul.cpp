#include "kernels/common/matmul.hpp"

#include "kernels/common/scalar.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

void multiply(const auto& args) {
  const auto& [a, b, out, how, b_has_zeros] = args;
  for (std::int64_t i = 0; i < out.rows; ++i) {
    for (std::int64_t j = 0; j < out.cols; ++j) {
      double sum = how.accumulate ? out.row(i)[j] : 0;
      for (std::int64_t k = 0; k < args.depth(); ++k) {
        const double left = to_float(how.transpose_a ? a.row(k)[i] : a.row(i)[k]);
        const double right = how.transpose_b ? b.row(j)[k] : b.row(k)[j];
        sum += left * right;
      }
      out.row(i)[j] = static_cast<float>(sum);
    }
  }
}

}  // namespace

void ReferenceBackend::matmul(const MatmulArgs& args) {
  std::visit([](const auto& typed) { multiply(typed); }, args.typed);
}

}  // namespace hopvec::kernels
