// loss += the sum of weight * loss(score(u, v), label) over the terms, and its gradients by u and
// v.
//
// A lane owns one term: its nodes, its loss and its slope. The lanes that share a row (4 to 32, by
// the width) go through their terms together, four rows in flight, first for the scores and then,
// from cache, for the gradients. A run of terms with one source sums its gradient in registers.
//
// The fast mode adds gradients with atomics. The deterministic mode keeps the slopes, and leaves
// the adding to ordered_add.cuh.
#include <algorithm>

#include "kernels/common/pair_loss.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/columns.cuh"
#include "kernels/cuda/lane_sums.cuh"
#include "kernels/cuda/ordered_add.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

constexpr int kInFlight = 4;

struct Term {
  NodeId source = kNoNode;  ///< kNoNode if the term is skipped.
  NodeId target = kNoNode;
  float slope = 0;  ///< Times direction(), it is the gradient.
};

/// Terms `first` to `first` + `count` of all the pairs.
struct Batch {
  std::int64_t first = 0;
  std::int64_t count = 0;
  int lanes = 0;
};

HOPVEC_HOST_DEVICE bool wants_gradients(const PairLossArgs& args) {
  return args.gradients.sources.data != nullptr || args.gradients.targets.data != nullptr;
}

__device__ __forceinline__ Term term_of_lane(const Term& own, int lane, int lanes) {
  return {__shfl_sync(kAllLanes, own.source, lane, lanes),
          __shfl_sync(kAllLanes, own.target, lane, lanes),
          __shfl_sync(kAllLanes, own.slope, lane, lanes)};
}

/// Of the score's gradient by the row `own`.
__device__ __forceinline__ float4 direction(const PairLossArgs& args, float4 own, float4 other) {
  return args.options.decoder == Decoder::Dot ? other : scale_add(-1, other, own);
}

/// The columns of kInFlight terms' rows, from the terms of lanes `first` on.
struct TermRows {
  Term terms[kInFlight];
  float4 u[kInFlight];
  float4 v[kInFlight];

  template <bool kAligned>
  __device__ __forceinline__ TermRows(const PairLossArgs& args, const Term& own, int first,
                                      int lanes, const Quad<kAligned>& quad) {
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const Term term = terms[i] = term_of_lane(own, first + i, lanes);
      u[i] = v[i] = {};
      if (term.source == kNoNode) continue;
      u[i] = quad.load(args.tables.sources.row(term.source));
      v[i] = quad.load(args.tables.targets.row(term.target));
    }
  }
};

template <bool kAligned>
__device__ __forceinline__ float score_of(const PairLossArgs& args, const Term& own, int lanes) {
  const int lane = threadIdx.x & (lanes - 1);
  const std::int64_t width = args.tables.sources.cols;
  float score = 0;
  for (int first = 0; first < lanes; first += kInFlight) {
    float sums[kInFlight] = {};
    for (std::int64_t column = 0; column < width; column += 4 * lanes) {
      const TermRows rows(args, own, first, lanes, Quad<kAligned>(column, lane, lanes, width));
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const float4 along = direction(args, rows.u[i], rows.v[i]);
        sums[i] += quad_dot(args.options.decoder == Decoder::Dot ? rows.u[i] : along, along);
      }
    }
    float sum = fold_across_lanes<kInFlight>(sums);
    for (int distance = kInFlight; distance < lanes; distance *= 2) {
      sum += __shfl_xor_sync(kAllLanes, sum, distance);
    }
    if (lane / kInFlight == first / kInFlight) score = sum;
  }
  return score;
}

/// Fills in this lane's term, and returns the loss of its warp's terms.
template <bool kAligned>
__device__ __forceinline__ double measure(const PairLossArgs& args, const Batch& batch, Term& own) {
  const std::int64_t index = batch.first + grid_thread();
  const std::int64_t pair = index / terms_per_pair(args);
  PairTerm term;
  if (grid_thread() < batch.count && pair_counts(args, pair)) {
    term = pair_term(args, pair, index - pair * terms_per_pair(args));
  }
  if (term.target != kNoNode) own = {args.pairs.sources.data[pair], term.target};
  const TermLoss<float> result =
      term_loss(args.options, term, score_of<kAligned>(args, own, batch.lanes));
  own.slope = args.options.decoder == Decoder::Dot ? result.slope : 2 * result.slope;
  return warp_sum(result.loss);
}

template <bool kAligned>
__device__ __forceinline__ void add_gradients(const PairLossArgs& args, const Term& own, int lanes,
                                              const Quad<kAligned>& quad) {
  const MatrixView<float> sources = args.gradients.sources;
  const MatrixView<float> targets = args.gradients.targets;
  NodeId run = kNoNode;
  float4 sum = {};
  const auto end_run = [&] {
    if (run != kNoNode && sources.data != nullptr) quad.atomic_add(sources.row(run), sum);
    sum = {};
  };
  for (int first = 0; first < lanes; first += kInFlight) {
    const TermRows rows(args, own, first, lanes, quad);
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const Term term = rows.terms[i];
      if (term.source == kNoNode) continue;
      if (term.source != run) end_run();
      run = term.source;
      sum = scale_add(term.slope, direction(args, rows.u[i], rows.v[i]), sum);
      if (targets.data == nullptr) continue;
      quad.atomic_add(targets.row(term.target),
                      scale_add(term.slope, direction(args, rows.v[i], rows.u[i])));
    }
  }
  end_run();
}

template <bool kAligned>
__global__ void pair_loss_lock_free(PairLossArgs args, Batch batch) {
  Term own;
  const double loss = measure<kAligned>(args, batch, own);
  if (args.loss != nullptr && threadIdx.x % kWarpSize == 0) atomicAdd(args.loss, loss);
  if (!wants_gradients(args)) return;
  const std::int64_t width = args.tables.sources.cols;
  for (std::int64_t column = 0; column < width; column += 4 * batch.lanes) {
    const Quad<kAligned> quad(column, threadIdx.x & (batch.lanes - 1), batch.lanes, width);
    add_gradients(args, own, batch.lanes, quad);
  }
}

/// Term i lists its source's gradient as entry 2i, and its target's as entry 2i + 1.
template <bool kAligned>
__global__ void pair_loss_list(PairLossArgs args, Batch batch, RowEntries rows, Term* terms,
                               double* warp_losses) {
  Term own;
  const double loss = measure<kAligned>(args, batch, own);
  const std::int64_t i = grid_thread();
  if (i >= batch.count) return;
  if (i % kWarpSize == 0) warp_losses[i / kWarpSize] = loss;
  terms[i] = own;
  const auto list = [&](int side, MatrixView<float> gradient, NodeId node) {
    const std::int64_t first_row = gradient.data == rows.first.data ? 0 : rows.first.rows;
    const bool wanted = node != kNoNode && gradient.data != nullptr;
    rows.list(2 * i + side, wanted ? first_row + node : rows.no_row());
  };
  list(0, args.gradients.sources, own.source);
  list(1, args.gradients.targets, own.target);
}

struct ListedGradients {
  PairLossArgs args;
  const Term* terms;

  template <bool kAligned>
  __device__ __forceinline__ float4 operator()(std::uint32_t entry,
                                               const Quad<kAligned>& quad) const {
    const Term term = terms[entry / 2];
    const float* u = args.tables.sources.row(term.source);
    const float* v = args.tables.targets.row(term.target);
    const bool of_source = entry % 2 == 0;
    const float4 own =
        args.options.decoder == Decoder::Dot ? float4{} : quad.load(of_source ? u : v);
    return scale_add(term.slope, direction(args, own, quad.load(of_source ? v : u)));
  }
};

/// Gradients that start together are one table, as long as the longer of them.
RowEntries gradient_tables(const PairLossArgs& args) {
  const auto [sources, targets] = args.gradients;
  const std::int64_t width = args.tables.sources.cols;
  if (sources.data != targets.data) return {sources, targets, width};
  return {sources.rows < targets.rows ? targets : sources, {}, width};
}

template <bool kAligned>
void run_in_order(const PairLossArgs& args, const Batch& all, int threads, Backend& backend,
                  cudaStream_t stream) {
  constexpr std::int64_t kBatchTerms = std::int64_t{1} << 21;  // Bounds the work space.
  const std::int64_t most = std::min(all.count, kBatchTerms);
  ScratchLayout layout;
  const OrderedAdd adder(gradient_tables(args), 2 * most, layout);
  const auto terms = layout.add<Term>(most);
  const auto losses = layout.add<double>(ceil_div(most, kWarpSize));
  std::byte* scratch = backend.scratch(layout.bytes());
  for (std::int64_t first = 0; first < all.count; first += most) {
    const Batch batch{first, std::min(most, all.count - first), all.lanes};
    launch(pair_loss_list<kAligned>, {ceil_div(batch.count, threads), threads}, stream, args, batch,
           adder.entries(scratch), terms.in(scratch), losses.in(scratch));
    if (args.loss != nullptr) {
      add_in_order(losses.in(scratch), ceil_div(batch.count, kWarpSize), args.loss, stream);
    }
    if (!wants_gradients(args)) continue;
    adder.add<kAligned>(scratch, 2 * batch.count, ListedGradients{args, terms.in(scratch)}, stream);
  }
}

template <bool kAligned>
void run(const PairLossArgs& args, int threads, Backend& backend, cudaStream_t stream) {
  const Batch all{0, args.pairs.sources.size * terms_per_pair(args),
                  quad_lanes(args.tables.sources.cols)};
  if (backend.options().deterministic)
    return run_in_order<kAligned>(args, all, threads, backend, stream);
  launch(pair_loss_lock_free<kAligned>, {ceil_div(all.count, threads), threads}, stream, args, all);
}

}  // namespace
}  // namespace cuda

void CudaBackend::pair_loss(const PairLossArgs& args) {
  const cuda::DeviceScope scope(device_);
  const bool uses_atomics = !options().deterministic && cuda::wants_gradients(args);
  const bool aligned = (!uses_atomics || cuda::has_vector_atomics(device_)) &&
                       cuda::has_whole_vectors(args.tables.sources) &&
                       cuda::has_whole_vectors(args.tables.targets) &&
                       cuda::has_whole_vectors(args.gradients.sources) &&
                       cuda::has_whole_vectors(args.gradients.targets);
  (aligned ? cuda::run<true> : cuda::run<false>)(args, tuning_.pair_loss_threads, *this, stream_);
}

}  // namespace hopvec::kernels
