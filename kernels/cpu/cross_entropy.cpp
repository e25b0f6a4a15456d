// Deterministic: totals are summed over fixed blocks of rows, and then over the blocks in order.
#include "kernels/common/cross_entropy.hpp"

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

namespace hopvec::kernels {

void CpuBackend::cross_entropy(const CrossEntropyArgs& args) {
  constexpr std::int64_t kCostOfExp = 16;
  const Blocks blocks(args.rows.size, args.logits.cols * kCostOfExp);
  auto* parts = reinterpret_cast<ClassificationTotals*>(
      scratch(blocks.count() * sizeof(ClassificationTotals)));
  blocks.for_each(threads_, [&](Block rows) {
    parts[rows.index] = score_rows<float>(args, rows.first, rows.last);
  });
  if (args.totals == nullptr) return;
  std::fill_n(args.totals, kTotalCount, 0.0);
  for (std::int64_t block = 0; block < blocks.count(); ++block) {
    for (int total = 0; total < kTotalCount; ++total) args.totals[total] += parts[block][total];
  }
}

}  // namespace hopvec::kernels
