// Terms go in fixed blocks. Threads first measure some blocks each: the scores, the loss and its
// slopes, and one gradient row for each run of terms with one source. Each thread then adds to the
// gradient rows that it owns, block by block. That needs neither locks nor atomics, and gives the
// same bits at any thread count, so the CPU has no other mode. One thread adds each block as soon
// as it is measured, while its rows are in cache.
#include "kernels/common/pair_loss.hpp"

#include <omp.h>

#include <algorithm>
#include <span>

#include "kernels/common/scratch.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/row_share.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pair_loss.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/highway.h>

#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockTerms = 256;
/// How many rows ahead of their use rows are prefetched.
constexpr int kAhead = 8;

/// The terms that count, among kBlockTerms consecutive ones.
struct alignas(64) Block {
  float labels[kBlockTerms];
  float weights[kBlockTerms];
  float slopes[kBlockTerms];  ///< The scores, at first.
  NodeId sources[kBlockTerms];
  NodeId targets[kBlockTerms];
  NodeId run_sources[kBlockTerms];
  float* run_gradients;  ///< A packed row for each run.
  int terms;
  int runs;
  float loss;
};

HWY_INLINE void list_terms(const PairLossArgs& args, std::int64_t first, Block& block) {
  const std::int64_t per_pair = terms_per_pair(args);
  std::int64_t pair = first / per_pair;
  std::int64_t index = first % per_pair;
  int terms = 0;
  for (int i = 0; i < kBlockTerms && pair < args.pairs.sources.size; ++i) {
    const PairTerm term = pair_counts(args, pair) ? pair_term(args, pair, index) : PairTerm{};
    block.sources[terms] = args.pairs.sources.data[pair];
    block.targets[terms] = term.target;
    block.labels[terms] = term.label;
    block.weights[terms] = term.weight;
    terms += term.target == kNoNode ? 0 : 1;
    if (++index == per_pair) {
      index = 0;
      ++pair;
    }
  }
  block.terms = terms;
  for (float* array : {block.labels, block.weights, block.slopes}) {
    std::fill(array + terms, array + round_up(terms, kFloatLanes), 0.0F);
  }
}

/// Lane i of the result is the sum of the lanes of vectors[i], once kCount is the number of lanes.
template <int kCount, class D>
HWY_INLINE hn::Vec<D> fold(D d, const hn::Vec<D>* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    const auto low = fold<kCount / 2>(d, vectors);
    const auto high = fold<kCount / 2>(d, vectors + kCount / 2);
    // Unqualified, because the one-lane target does not declare them.
    return hn::Add(ConcatEven(d, high, low), ConcatOdd(d, high, low));
  }
}

template <bool kDot, class D>
HWY_INLINE void score(D d, const PairLossArgs& args, Block& block) {
  const auto [sources, targets] = args.tables;
  const Columns<D> columns(sources.cols);
  for (int first = 0; first < block.terms; first += kLanes<D>) {
    hn::Vec<D> sums[kLanes<D>];
    for (int i = 0; i < kLanes<D>; ++i) {
      sums[i] = hn::Zero(d);
      const int term = first + i;
      if (term >= block.terms) continue;
      const int ahead = std::min(term + kAhead, block.terms - 1);
      const float* u = sources.row(block.sources[term]);
      const float* v = targets.row(block.targets[term]);
      auto sum = hn::Zero(d);
      for (std::int64_t k = 0; k < columns.vectors; ++k) {
        prefetch_line(sources.row(block.sources[ahead]) + columns.start(k));
        prefetch_line(targets.row(block.targets[ahead]) + columns.start(k));
        const auto a = columns.load_once(u, k);
        const auto b = columns.load_once(v, k);
        sum = kDot ? hn::MulAdd(a, b, sum) : hn::MulAdd(hn::Sub(a, b), hn::Sub(a, b), sum);
      }
      sums[i] = sum;
    }
    hn::StoreU(fold<kLanes<D>>(d, sums), d, block.slopes + first);
  }
}

/// term_loss, a vector at a time. The slopes of a squared distance take in its factor of 2.
template <bool kDot>
HWY_INLINE void weigh(const PairLossArgs& args, Block& block) {
  constexpr Floats d;
  const auto sign = hn::Set(d, kDot ? 1 : -1);
  const auto factor = hn::Set(d, kDot ? 1 : 2);
  auto total = hn::Zero(d);
  for (int i = 0; i < block.terms; i += kFloatLanes) {
    const auto label = hn::Load(d, block.labels + i);
    const auto weight = hn::Load(d, block.weights + i);
    const auto scores = hn::Load(d, block.slopes + i);
    const auto error = hn::Sub(scores, label);
    auto loss = hn::Mul(error, error);
    auto slope = hn::Add(error, error);
    if (args.options.loss != Loss::Squared) {
      const auto logit = hn::Mul(sign, scores);
      const LogisticLoss of_zero(hn::Neg(logit));
      const auto guess = hn::IfThenElseZero(hn::Gt(logit, hn::Zero(d)), hn::Set(d, 1));
      loss = hn::MulAdd(hn::Sub(guess, label), logit, of_zero.least_loss());
      slope = hn::Mul(sign, hn::Sub(of_zero.miss(), label));
    }
    total = hn::MulAdd(weight, loss, total);
    hn::Store(hn::Mul(hn::Mul(weight, factor), slope), d, block.slopes + i);
  }
  block.loss = hn::GetLane(hn::SumOfLanes(d, total));
}

/// A vector of the direction of the score's gradient by the row `own`.
template <bool kDot, class D>
HWY_INLINE hn::Vec<D> direction(D d, const float* own, const float* other) {
  return kDot ? hn::LoadU(d, other) : hn::Sub(hn::LoadU(d, own), hn::LoadU(d, other));
}

template <bool kDot, class D>
HWY_INLINE void sum_runs(D d, const PairLossArgs& args, Block& block) {
  const auto [sources, targets] = args.tables;
  const Columns<D> columns(sources.cols);
  for (int first = 0, last = 0; first < block.terms; first = last) {
    const NodeId source = block.run_sources[block.runs] = block.sources[first];
    while (last < block.terms && block.sources[last] == source) ++last;
    float* gradient = block.run_gradients + block.runs++ * sources.cols;
    for (std::int64_t k = 0; k < columns.vectors; ++k) {
      const std::int64_t c = columns.start(k);
      auto sum = hn::Zero(d);
      for (int i = first; i < last; ++i) {
        const float* v = targets.row(block.targets[i]);
        sum = hn::MulAdd(hn::Set(d, block.slopes[i]),
                         direction<kDot>(d, sources.row(source) + c, v + c), sum);
      }
      hn::StoreU(sum, d, gradient + c);
    }
  }
}

/// Adds gradient_of(i, column) to row nodes[i] of `gradients`, for the rows in `share`.
template <class D, typename Gradient>
HWY_INLINE void add_rows(D d, MatrixView<float> gradients, const NodeId* nodes, int size,
                         RowShare share, const Gradient& gradient_of) {
  if (gradients.data == nullptr) return;
  const Columns<D> columns(gradients.cols);
  int listed[kBlockTerms];
  const int count = share.list(nodes, 0, size, listed);
  for (int index = 0; index < count; ++index) {
    const int i = listed[index];
    float* row = gradients.row(nodes[i]);
    const float* ahead = gradients.row(nodes[listed[std::min(index + kAhead, count - 1)]]);
    for (std::int64_t k = 0; k < columns.vectors; ++k) {
      const std::int64_t c = columns.start(k);
      prefetch_line(ahead + c);
      add_to(d, row + c, columns.once(gradient_of(i, c), k));
    }
  }
}

template <bool kDot, class D>
void add_block(D d, const PairLossArgs& args, const Block& block, RowShare share) {
  const PairTables<const float> tables = args.tables;
  add_rows(d, args.gradients.sources, block.run_sources, block.runs, share,
           [&](int run, std::int64_t c) HWY_ATTR {
             return hn::LoadU(d, block.run_gradients + run * tables.sources.cols + c);
           });
  add_rows(d, args.gradients.targets, block.targets, block.terms, share,
           [&](int i, std::int64_t c) HWY_ATTR {
             return hn::Mul(hn::Set(d, block.slopes[i]),
                            direction<kDot>(d, tables.targets.row(block.targets[i]) + c,
                                            tables.sources.row(block.sources[i]) + c));
           });
}

template <bool kDot, class D>
void measure_block(D d, const PairLossArgs& args, std::int64_t index, Block& block) {
  list_terms(args, index * kBlockTerms, block);
  score<kDot>(d, args, block);
  weigh<kDot>(args, block);
  block.runs = 0;
  if (args.gradients.sources.data != nullptr) sum_runs<kDot>(d, args, block);
}

template <bool kDot, class D>
void run_blocks(D d, const PairLossArgs& args, Backend& backend, int most_threads) {
  constexpr int kBlocksPerThread = 8;  // Between barriers.
  const std::int64_t all = ceil_div(args.pairs.sources.size * terms_per_pair(args), kBlockTerms);
  const auto threads = static_cast<int>(std::clamp<std::int64_t>(all / 2, 1, most_threads));
  const std::int64_t held =
      threads == 1 ? 1 : std::min<std::int64_t>(all, kBlocksPerThread * threads);
  const std::int64_t block_floats = kBlockTerms * args.tables.sources.cols;
  ScratchLayout layout;
  const auto blocks = layout.add<Block>(held);
  const auto rows = layout.add<float>(held * block_floats);
  std::byte* memory = backend.scratch(layout.bytes());

#pragma omp parallel num_threads(threads)
  for (std::int64_t first = 0; first < all; first += held) {
    const RowShare share{omp_get_thread_num(), omp_get_num_threads()};
    const std::span round(blocks.in(memory), std::min(held, all - first));
#pragma omp for schedule(static)
    for (std::int64_t i = 0; i < std::ssize(round); ++i) {
      round[i].run_gradients = rows.in(memory) + i * block_floats;
      measure_block<kDot>(d, args, first + i, round[i]);
    }
    for (const Block& block : round) {
      add_block<kDot>(d, args, block, share);
      if (share.thread == 0 && args.loss != nullptr) *args.loss += block.loss;
    }
#pragma omp barrier
  }
}

template <class D>
void run_decoder(D d, const PairLossArgs& args, Backend& backend, int threads) {
  if (args.options.decoder == Decoder::Dot) return run_blocks<true>(d, args, backend, threads);
  run_blocks<false>(d, args, backend, threads);
}

void run_pair_loss(const PairLossArgs& args, Backend& backend, int threads) {
  if (args.tables.sources.cols < kFloatLanes) return run_decoder(Single(), args, backend, threads);
  run_decoder(Floats(), args, backend, threads);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {
namespace {

HWY_EXPORT(run_pair_loss);

auto widest_pair_loss() {
  return &HWY_DYNAMIC_DISPATCH(run_pair_loss);
}

}  // namespace
}  // namespace cpu

void CpuBackend::pair_loss(const PairLossArgs& args) {
  cpu::widest_pair_loss()(args, *this, threads_);
}

}  // namespace hopvec::kernels
#endif
