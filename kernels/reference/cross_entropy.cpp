#include "kernels/common/cross_entropy.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::cross_entropy(const CrossEntropyArgs& args) {
  const ClassificationTotals totals = score_rows<double>(args, 0, args.rows.size);
  if (args.totals != nullptr) std::ranges::copy(totals, args.totals);
}

}  // namespace hopvec::kernels
