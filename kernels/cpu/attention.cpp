// Attention. A piece is a row or a chunk of a hub. Each head reads the piece's neighbours from
// memory once, for their scores, and its sums then find them in the cache.
//
// Threads take blocks of pieces, which are cut by shape alone. A block has its own sums of the
// gradients that all edges share, and those are added in order, so the result is deterministic.
#include <algorithm>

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

#include "kernels/cpu/attention_head-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

using enum AttentionScore;

constexpr std::int64_t kWholeRow = -1;
constexpr int kRoom = kLongestAttentionPiece + kFloatLanes;

/// Runs the passes over one piece at a time.
template <class D>
class Pieces {
 public:
  Pieces(const AttentionProblem& args, const AttentionBlock& block)
      : args_(args),
        block_(block),
        ahead_(std::clamp(kLinesAhead * kLineFloats / (2 * args.heads * args.width + 1), 2,
                          kIndexPadding)) {}

  template <typename Use>
  HWY_INLINE void for_each(const PlannedRows& rows, const Use& use) {
    for (std::int64_t chunk = block_.index; chunk < rows.chunk_count; chunk += block_.count) {
      use(rows.segments[chunk], chunk);
    }
    const std::int64_t* offsets = rows.csr.offsets;
    const std::int64_t last = (block_.index + 1) * rows.csr.rows / block_.count;
    for (std::int64_t row = block_.index * rows.csr.rows / block_.count; row < last; ++row) {
      const auto length = static_cast<std::int32_t>(offsets[row + 1] - offsets[row]);
      if (rows.hub_count > 0 && length > rows.chunk_length) continue;
      use(Segment{offsets[row], static_cast<NodeId>(row), length}, kWholeRow);
    }
  }

  void forward(const AttentionResults& results, const Segment& piece, std::int64_t chunk) {
    const Links links = list<false>(args_.matrix, piece);
    for (int number = 0; number < args_.heads; ++number) {
      const Head<D> head(args_, number);
      const MatrixView<const float> values = head.own(args_.inputs.values);
      float largest = kLeastScore;
      for (std::size_t i = 0; i < links.size(); ++i) {
        prefetch_source(head, number, i);
        shares_[i] = head.score(links[i]).value;
        largest = std::max(largest, shares_[i]);
      }
      for (std::size_t i = 0; i < links.size(); ++i) {
        if (!results.coefficients.empty()) {
          results.coefficients.row(links[i].edge)[number] = shares_[i];
        }
        shares_[i] -= largest;
      }
      exponentiate(shares_, links.size());
      float sum = 0;
      for (std::size_t i = 0; i < links.size(); ++i) sum += shares_[i];
      const float factor = chunk == kWholeRow ? inverse_or_zero(sum) : 1;
      const std::uint64_t state = args_.dropout.state(number);
      for (std::size_t i = 0; i < links.size(); ++i) {
        shares_[i] *= factor * args_.dropout.kept(state, links[i]);
      }
      head.add_rows(links, shares_, values, &EdgeLink::source,
                    cleared(results.out, piece, chunk, number, 0));
      if (chunk == kWholeRow) {
        results.statistics.row(piece.row)[2 * number] = largest;
        results.statistics.row(piece.row)[2 * number + 1] = sum;
      } else {
        block_.sums.of(chunk, number) = {largest, sum, 0};
      }
    }
  }

  void by_target(const AttentionBackwardArgs& args, const Segment& piece, std::int64_t chunk) {
    const Links links = list<false>(args.matrix, piece);
    for (int number = 0; number < args.heads; ++number) {
      const Head<D> head(args, number);
      const TargetSummary target = summary_of(args, piece.row, number);
      const std::uint64_t state = args.dropout.state(number);
      for (std::size_t i = 0; i < links.size(); ++i) {
        prefetch_source(head, number, i);
        measure(args, head, number, i, target.largest, state);
      }
      exponentiate(shares_, links.size());
      HeadSums totals{};
      for (std::size_t i = 0; i < links.size(); ++i) {
        shares_[i] *= target.inverse_sum;
        pulls_[i] *= shares_[i];
        totals = {totals.shared + pulls_[i], totals.first + pulls_[i] * slopes_[i],
                  totals.second + shares_[i] * slopes_[i]};
      }
      if (chunk == kWholeRow) {
        summarize_target(args, piece.row, number, totals, block_.summaries);
        for (std::size_t i = 0; i < links.size(); ++i) pulls_[i] -= totals.shared * shares_[i];
      } else {
        block_.sums.of(chunk, number) = totals;
      }
      if (args.score == Gat) continue;
      for (int which = 0; which < (chunk == kWholeRow ? 1 : 2); ++which) {
        head.add_by_query(links, which == 0 ? pulls_ : shares_,
                          cleared(args.gradients.queries, piece, chunk, number, which));
      }
    }
  }

  void by_source(const AttentionBackwardArgs& args, const Segment& piece, std::int64_t chunk) {
    const AttentionGradients& gradients = args.gradients;
    for (int number = 0; number < args.heads; ++number) {
      cleared(gradients.values, piece, chunk, number, 0);
      if (args.score == Dot) cleared(gradients.keys, piece, chunk, number, 1);
      if (chunk != kWholeRow) block_.sums.of(chunk, number) = {};
      if (args.score == Gat) gat_key(args, piece, chunk, number) = 0;
    }
    // The transpose of a sampled block may have long rows that are no hubs.
    for (std::int64_t done = 0; done < piece.length; done += kLongestAttentionPiece) {
      const auto length = std::min<std::int64_t>(piece.length - done, kLongestAttentionPiece);
      const Links links = list<true>(
          args.transpose, {piece.first + done, piece.row, static_cast<std::int32_t>(length)});
      for (int number = 0; number < args.heads; ++number) {
        add_to_source(args, links, piece, chunk, number);
      }
    }
  }

 private:
  template <bool kTransposed>
  HWY_INLINE Links list(const AttentionSide& side, const Segment& piece) {
    for (int i = 0; i < piece.length; ++i) {
      links_[i] = side.link<kTransposed>(piece.row, piece.first + i);
    }
    coming_ = side.rows.csr.indices + piece.first + ahead_;
    return {links_, static_cast<std::size_t>(piece.length)};
  }

  HWY_INLINE void prefetch(MatrixView<const float> head_columns, std::size_t i) const {
    const float* row = head_columns.row(coming_[i]);
    for (std::int64_t col = 0; col < head_columns.cols; col += kLineFloats)
      prefetch_line(row + col);
  }
  HWY_INLINE void prefetch_source(const Head<D>& head, int number, std::size_t i) const {
    prefetch(head.own(args_.inputs.values), i);
    if (args_.score == Dot) prefetch(head.own(args_.inputs.keys), i);
    if (args_.score == Gat) prefetch_line(args_.inputs.keys.row(coming_[i]) + number);
  }

  [[nodiscard]] HWY_INLINE float* place(MatrixView<float> result, const Segment& piece,
                                        std::int64_t chunk, int number, int which) const {
    return chunk == kWholeRow ? result.row(piece.row) + number * args_.width
                              : block_.sums.vector(which, chunk, number);
  }
  HWY_INLINE float* cleared(MatrixView<float> result, const Segment& piece, std::int64_t chunk,
                            int number, int which) const {
    float* const row = place(result, piece, chunk, number, which);
    const Columns<D> columns(args_.width);
    for (std::int64_t index = 0; index < columns.vectors; ++index) {
      hn::StoreU(hn::Zero(D()), D(), row + columns.start(index));
    }
    return row;
  }
  [[nodiscard]] HWY_INLINE float& gat_key(const AttentionBackwardArgs& args, const Segment& piece,
                                          std::int64_t chunk, int number) const {
    return chunk == kWholeRow ? args.gradients.keys.row(piece.row)[number]
                              : block_.sums.of(chunk, number).second;
  }

  /// Leaves the exponent of link i's share, and its t.
  HWY_INLINE void measure(const AttentionBackwardArgs& args, const Head<D>& head, int number,
                          std::size_t i, float largest, std::uint64_t state) {
    const EdgeLink& link = links_[i];
    const EdgeScore score = head.score(link);
    const float along = head.dot(head.own(args.tape.out_gradient).row(link.target),
                                 head.own(args.inputs.values).row(link.source));
    shares_[i] = below_largest(score.value, largest);
    slopes_[i] = score.slope;
    kept_[i] = args.dropout.kept(state, link);
    pulls_[i] = kept_[i] * (along + coefficient_gradient(args.tape, link, number));
  }

  HWY_INLINE void add_to_source(const AttentionBackwardArgs& args, Links links,
                                const Segment& piece, std::int64_t chunk, int number) {
    const Head<D> head(args, number);
    const AttentionGradients& gradients = args.gradients;
    const MatrixView<const float> of_out = head.own(args.tape.out_gradient);
    const TargetSummary* summaries = block_.summaries + number;
    const std::int64_t heads = args.heads;
    const std::uint64_t state = args.dropout.state(number);
    for (std::size_t i = 0; i < links.size(); ++i) {
      prefetch(of_out, i);
      prefetch_line(summaries + coming_[i] * heads);
      if (args.score == Gat) {
        prefetch_line(args.inputs.queries.row(coming_[i]) + number);
      } else {
        prefetch(head.own(args.inputs.queries), i);
      }
      measure(args, head, number, i, summaries[links[i].target * heads].largest, state);
    }
    exponentiate(shares_, links.size());
    float total = 0;
    for (std::size_t i = 0; i < links.size(); ++i) {
      const TargetSummary& target = summaries[links[i].target * heads];
      const float share = shares_[i] * target.inverse_sum;
      total += pulls_[i] = share * (pulls_[i] - target.mean) * slopes_[i];
      shares_[i] = share * kept_[i];
      if (!gradients.edge_terms.empty())
        gradients.edge_terms.row(links[i].edge)[number] = pulls_[i];
    }
    float* const of_value = place(gradients.values, piece, chunk, number, 0);
    head.add_rows(links, shares_, of_out, &EdgeLink::target, of_value);
    if (args.score == Gat) {
      gat_key(args, piece, chunk, number) += total;
    } else if (args.score == Dot) {
      for (std::size_t i = 0; i < links.size(); ++i) pulls_[i] *= args.scale;
      head.add_rows(links, pulls_, head.own(args.inputs.queries), &EdgeLink::target,
                    place(gradients.keys, piece, chunk, number, 1));
    } else {
      head.add_by_value(links, pulls_, of_value, block_.shared_gradients.data);
      add_to_edges(gradients, head, links);
    }
  }

  HWY_INLINE void add_to_edges(const AttentionGradients& gradients, const Head<D>& head,
                               Links links) const {
    const MatrixView<float>& shared = block_.shared_gradients;
    if (shared.rows == 1) return;
    for (std::size_t i = 0; i < links.size(); ++i) {
      head.add_by_edge(
          links[i], pulls_[i], shared.row_block(1, shared.rows - 1),
          gradients.edge_features.empty() ? nullptr : gradients.edge_features.row(links[i].edge));
    }
  }

  const AttentionProblem& args_;
  const AttentionBlock& block_;
  int ahead_;
  const NodeId* coming_ = nullptr;  // The columns of the entries that are `ahead_` of the links.
  EdgeLink links_[kLongestAttentionPiece];
  float shares_[kRoom];
  float pulls_[kRoom];  // First t, and then what multiplies the gradient of each score.
  float slopes_[kRoom];
  float kept_[kRoom];
};

/// With the widest vectors that a head fills.
template <int kMostLanes = kFloatLanes, typename Use>
void with_pieces(const AttentionProblem& args, const AttentionBlock& block, const Use& use) {
  if constexpr (kMostLanes > 1) {
    constexpr int kFewer = kMostLanes == 4 ? 1 : kMostLanes / 2;
    if (args.width < kMostLanes) return with_pieces<kFewer>(args, block, use);
  }
  Pieces<hn::CappedTag<float, kMostLanes>> pieces(args, block);
  use(pieces);
}

}  // namespace

void attend(const AttentionArgs& args, const AttentionBlock& block) {
  with_pieces(args, block, [&](auto& pieces) HWY_ATTR {
    pieces.for_each(args.matrix.rows, [&](const Segment& piece, std::int64_t chunk)
                                          HWY_ATTR { pieces.forward(args.results, piece, chunk); });
  });
}

void differentiate(const AttentionBackwardArgs& args, const AttentionBlock& block, bool by_source) {
  with_pieces(args, block, [&](auto& pieces) HWY_ATTR {
    pieces.for_each(by_source ? args.transpose.rows : args.matrix.rows,
                    [&](const Segment& piece, std::int64_t chunk) HWY_ATTR {
                      by_source ? pieces.by_source(args, piece, chunk)
                                : pieces.by_target(args, piece, chunk);
                    });
  });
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
