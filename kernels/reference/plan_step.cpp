#include "kernels/common/plan_step.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

void sort_pairs(const SortPairs& sort) {
  std::vector<std::int64_t> order(sort.items);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t item) { return sort.keys[item]; });
  for (std::int64_t item = 0; item < sort.items; ++item) {
    sort.sorted_keys[item] = sort.keys[order[item]];
    sort.sorted_values[item] = sort.values[order[item]];
  }
}

}  // namespace

void ReferenceBackend::plan_step(const PlanStepArgs& args) {
  const auto run = []<typename Step>(const Step& step) {
    if constexpr (std::is_same_v<Step, SortPairs>) {
      sort_pairs(step);
    } else if constexpr (ItemStep<Step>) {
      for (std::int64_t item = 0; item < step.items; ++item) step(item, SerialAtomics{});
    } else {
      for (std::int64_t id = 0; id < step.cut.pieces(); ++id) {
        Piece piece = step.cut.piece(step.cut.row_with(id), id);
        piece.alone = true;
        step(piece, SerialAtomics{});
      }
    }
  };
  std::visit(run, args.step);
}

void ReferenceBackend::sort_rows(const SortRowsArgs& args) {
  std::vector<std::int64_t> order(args.cut.entries);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t row = 0; row < args.cut.rows; ++row) {
    std::stable_sort(order.begin() + args.cut.offsets[row],
                     order.begin() + args.cut.offsets[row + 1],
                     [&](std::int64_t a, std::int64_t b) { return args.nodes[a] < args.nodes[b]; });
  }
  for (std::int64_t entry = 0; entry < args.cut.entries; ++entry) {
    args.sorted_nodes[entry] = args.nodes[order[entry]];
    if (args.weights != nullptr) args.sorted_weights[entry] = args.weights[order[entry]];
  }
}

}  // namespace hopvec::kernels
