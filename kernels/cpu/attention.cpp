// Attention: attention_piece-inl.hpp has its passes. Threads take blocks of rows and chunks, which
// are cut by shape alone. A block has its own sums of the gradients that all edges share, and those
// are added in order, so the result is deterministic.
#include <algorithm>
#include <initializer_list>

#include "kernels/common/attention_hubs.hpp"
#include "kernels/cpu/aggregate.hpp"
#include "kernels/cpu/attention.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/attention_piece-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

using enum AttentionScore;

enum class Pass { Forward, ByTarget, BySource };

template <class D, int kHeads, AttentionScore kScore, Pass kPass, typename Args>
HWY_NOINLINE void run_piece(const Args& args, const AttentionSide& side,
                            const AttentionBlock& block, const Segment& segment, std::int64_t chunk,
                            EntryNumbers& numbers) {
  using Own = Piece<D, kHeads, kScore, kPass == Pass::BySource>;
  for (int head = 0; head < args.heads; head += kHeads) {
    if constexpr (kPass == Pass::Forward) {
      Own(args, side, block, segment, chunk, head, numbers).forward(args.results);
    } else if constexpr (kPass == Pass::ByTarget) {
      Own(args, side, block, segment, chunk, head, numbers).by_target(args);
    } else {
      constexpr int kCached = 64;  // Nothing here needs a whole row, so it is cut to fit the cache.
      int done = 0;
      do {
        const int length = std::min(segment.length - done, kCached);
        Own(args, side, block, {segment.first + done, segment.row, length}, chunk, head, numbers)
            .by_source(args, done == 0);
        done += length;
      } while (done < segment.length);
    }
  }
}

/// Four heads at a time if they can be, or else the widest vectors that one fills. More than eight
/// lanes would only wait for memory.
template <AttentionScore kScore, Pass kPass, typename Args,
          int kMostLanes = std::min(kFloatLanes, 8)>
auto kernel_for(const Args& args) {
  using D = hn::CappedTag<float, kMostLanes>;
  if constexpr (kMostLanes == 8) {
    if (args.heads % 4 == 0 && args.width > 0 && args.width % 8 == 0 &&
        args.inputs.edge_weights.empty()) {
      return &run_piece<D, 4, kScore, kPass, Args>;
    }
  }
  if constexpr (kMostLanes > 1) {
    if (args.width < kMostLanes)
      return kernel_for < kScore, kPass, Args, kMostLanes == 8 ? 4 : 1 > (args);
  }
  return &run_piece<D, 1, kScore, kPass, Args>;
}

/// `at_rows` are what it reads or writes in order. Gathers leave a processor no room to see that.
template <Pass kPass, typename Args>
void run_block(const Args& args, const AttentionSide& side, AttentionBlock block,
               std::initializer_list<MatrixView<const float>> at_rows) {
  const auto kernel = args.score == Gat     ? kernel_for<Gat, kPass>(args)
                      : args.score == Gatv2 ? kernel_for<Gatv2, kPass>(args)
                                            : kernel_for<Dot, kPass>(args);
  block.ahead =
      std::clamp(2 * kLinesAhead * kLineFloats / (args.heads * args.width + 1), 2, kIndexPadding);
  EntryNumbers numbers;
  const PlannedRows& rows = side.rows;
  for (std::int64_t chunk = block.index; chunk < rows.chunk_count; chunk += block.count) {
    kernel(args, side, block, rows.segments[chunk], chunk, numbers);
  }
  const std::int64_t* offsets = rows.csr.offsets;
  const std::int64_t last = (block.index + 1) * rows.csr.rows / block.count;
  for (std::int64_t row = block.index * rows.csr.rows / block.count; row < last; ++row) {
    const auto length = static_cast<std::int32_t>(offsets[row + 1] - offsets[row]);
    for (const MatrixView<const float>& matrix : at_rows) {
      if (row + kRowsAhead < matrix.rows) prefetch_span(matrix.row(row + kRowsAhead), matrix.cols);
    }
    if (rows.hub_count > 0 && length > rows.chunk_length) continue;
    kernel(args, side, block, {offsets[row], static_cast<NodeId>(row), length}, kWholeRow, numbers);
  }
}

}  // namespace

void attend(const AttentionArgs& args, const AttentionBlock& block) {
  run_block<Pass::Forward>(args, args.matrix, block, {args.inputs.queries, args.results.out});
}

void differentiate(const AttentionBackwardArgs& args, const AttentionBlock& block, bool by_source) {
  const AttentionInputs& in = args.inputs;
  const AttentionGradients& of = args.gradients;
  if (by_source) {
    run_block<Pass::BySource>(args, args.transpose, block,
                              {in.keys, in.values, of.keys, of.values});
  } else {
    run_block<Pass::ByTarget>(args, args.matrix, block,
                              {in.queries, args.tape.out_gradient, of.queries});
  }
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {
namespace {

HWY_EXPORT(attend);
HWY_EXPORT(differentiate);

/// Never fewer for more entries, so that a sample needs no more scratch than the largest one.
std::int64_t blocks_for(const AttentionProblem& args, const CsrView& csr) {
  constexpr std::int64_t kLeastWork = 1 << 17;
  constexpr std::int64_t kMostBlocks = 256;
  constexpr std::int64_t kCostOfHead = 32;
  const std::int64_t work = (csr.entries + csr.rows) * args.heads * (args.width + kCostOfHead);
  return std::clamp<std::int64_t>(work / kLeastWork, 1, kMostBlocks);
}

template <typename Body>
void for_each_block(std::int64_t blocks, int threads, const Body& body) {
  const Interruption interruption;
  for_each_run(blocks, 1, static_cast<int>(std::min<std::int64_t>(blocks, threads)),
               [&](std::int64_t index, std::int64_t /*count*/) {
                 if (!interruption.pending()) body(index);
               });
  interruption.check();
}

template <typename Merge>
void merge_hubs(const PlannedRows& rows, const ChunkSums& sums, int threads, const Merge& merge) {
  constexpr std::int64_t kCostOfColumn = 16;
  if (rows.hub_count == 0) return;
  Blocks(rows.hub_count * hub_columns(sums), kCostOfColumn).for_each(threads, [&](Block items) {
    for (std::int64_t item = items.first; item < items.last; ++item) {
      merge(hub_column(rows, sums, item));
    }
  });
}

/// `parts` holds `blocks` matrices of these rows, one after another.
void add_blocks(MatrixView<const float> parts, std::int64_t blocks, std::int64_t first_row,
                MatrixView<float> total) {
  for (std::int64_t row = 0; row < total.rows; ++row) {
    std::fill_n(total.row(row), total.cols, 0.0F);
    for (std::int64_t block = 0; block < blocks; ++block) {
      const float* part = parts.row(block * parts.rows + first_row + row);
      for (std::int64_t col = 0; col < total.cols; ++col) total.row(row)[col] += part[col];
    }
  }
}

void attend_all(Backend& backend, const AttentionArgs& args, int threads) {
  const PlannedRows& rows = args.matrix.rows;
  ScratchLayout layout;
  const ChunkSumsLayout chunks(args, rows.chunk_count, false, layout);
  const ChunkSums sums = chunks.in(backend.scratch(layout.bytes()));
  const std::int64_t blocks = blocks_for(args, rows.csr);
  for_each_block(blocks, threads, [&](std::int64_t index) {
    HWY_DYNAMIC_DISPATCH(attend)(args, {index, blocks, sums});
  });
  merge_hubs(rows, sums, threads, [&](const HubColumn& at) { merge_forward(args, sums, at); });
}

void differentiate_all(Backend& backend, const AttentionBackwardArgs& args, int threads) {
  const PlannedRows& targets = args.matrix.rows;
  const PlannedRows& sources = args.transpose.rows;
  const AttentionGradients& gradients = args.gradients;
  const std::int64_t target_blocks = blocks_for(args, targets.csr);
  const std::int64_t source_blocks = blocks_for(args, sources.csr);
  const std::int64_t width = gradients.score_weights.size;
  const std::int64_t shared_rows = 1 + features_to_differentiate(args);
  ScratchLayout layout;
  const ChunkSumsLayout chunks(args, std::max(targets.chunk_count, sources.chunk_count),
                               args.score != AttentionScore::Gat, layout);
  const auto summaries_array = layout.add<TargetSummary>(targets.csr.rows * args.heads);
  const auto shared_array = layout.add<float>(source_blocks * shared_rows * width);
  std::byte* const scratch = backend.scratch(layout.bytes());
  const ChunkSums sums = chunks.in(scratch);
  TargetSummary* const summaries = summaries_array.in(scratch);
  const MatrixView<float> shared{shared_array.in(scratch), shared_rows, width, width};

  for_each_block(target_blocks, threads, [&](std::int64_t index) {
    HWY_DYNAMIC_DISPATCH(differentiate)(args, {index, target_blocks, sums, summaries}, false);
  });
  merge_hubs(targets, sums, threads,
             [&](const HubColumn& at) { merge_by_target(args, sums, at, summaries); });
  for_each_block(source_blocks, threads, [&](std::int64_t index) {
    const MatrixView<float> own = shared.row_block(index * shared_rows, shared_rows);
    std::fill_n(own.data, shared_rows * width, 0.0F);
    HWY_DYNAMIC_DISPATCH(differentiate)(args, {index, source_blocks, sums, summaries, own}, true);
  });
  merge_hubs(sources, sums, threads, [&](const HubColumn& at) { merge_by_source(args, sums, at); });
  add_blocks(shared, source_blocks, 0, as_matrix(gradients.score_weights, 1, width));
  add_blocks(shared, source_blocks, 1, gradients.edge_weights);
}

}  // namespace
}  // namespace cpu

void CpuBackend::attention(const AttentionArgs& args) {
  cpu::attend_all(*this, args, threads_);
}

void CpuBackend::attention_backward(const AttentionBackwardArgs& args) {
  cpu::differentiate_all(*this, args, threads_);
}

}  // namespace hopvec::kernels
#endif
