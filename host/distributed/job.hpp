// The processes that mpirun started together. Every one of them must make the same calls here in
// the same order. Until join(), and without a launcher, the job is this process alone.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "hopvec/context.hpp"
#include "kernels/links/link.hpp"

namespace hopvec {

/// What one process has done.
struct RankFigures {
  std::int64_t peak_table_bytes = 0;  ///< Embeddings and contexts, or an encoder's parameters.
  std::int64_t pairs_trained = 0;     ///< A node or a subgraph and its label count as a pair.
  std::int64_t bytes_exchanged = 0;   ///< Of the tables and gradients that it handed over.
};

struct Share {
  std::int64_t first = 0;
  std::int64_t count = 0;

  /// An optional array that was left out stays so.
  template <typename T>
  [[nodiscard]] Span<T> of(Span<T> items) const {
    return items.empty() ? items : items.subspan(first, count);
  }
};

class Job {
 public:
  /// While it lives, this process takes the others to do as it does, and neither waits for them nor
  /// counts its work. So it can try a step of an encoder that the others do not.
  class Rehearsal {
   public:
    explicit Rehearsal(Job& job) : job_(job) { job_.rehearsing_ = true; }
    Rehearsal(const Rehearsal&) = delete;
    Rehearsal& operator=(const Rehearsal&) = delete;
    ~Rehearsal() { job_.rehearsing_ = false; }

   private:
    Job& job_;
  };

  /// Loads MPI, if a launcher started more than one process. One job of a process may call it.
  void join();
  /// Call it only on success: a process that exits without it ends the others.
  void finish();

  [[nodiscard]] int rank() const { return place_.rank; }
  [[nodiscard]] int ranks() const { return place_.ranks; }
  [[nodiscard]] int local_rank() const { return place_.local_rank; }

  /// This process's run of `count` items, which all of them hold.
  [[nodiscard]] Share share_of(std::int64_t count) const {
    const std::int64_t first = count * rank() / ranks();
    return {first, count * (rank() + 1) / ranks() - first};
  }

  /// The value of each rank.
  template <typename T>
  [[nodiscard]] std::vector<T> gather(const T& own) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(ranks(), own);
    if (host_ && !rehearsing_) host_->share(&own, all.data(), sizeof own);
    return all;
  }
  [[nodiscard]] double total(double own);

  // These need several ranks. Matrices are packed, and on the host or the context's device.
  // kernels::Link and kernels::HostLink say what each does.
  void sum(Context& context, MatrixView<float> values);
  void pass_on(Context& context, MatrixView<const float> sent, MatrixView<float> received);
  void send_to_first(int rank, MatrixView<float> host_values);

  /// Takes the place of the NCCL library, which is otherwise loaded when a GPU first needs it.
  void link_gpus(decltype(&hopvec_make_nccl_link) make, int device);

  void count(const RankFigures& more);
  [[nodiscard]] const RankFigures& figures() const { return figures_; }

 private:
  kernels::Link& link_for(Context& context, MatrixView<const float> sent);

  kernels::Place place_;
  RankFigures figures_;
  bool rehearsing_ = false;
  std::unique_ptr<kernels::HostLink> host_;
  std::unique_ptr<kernels::Link> gpus_;
};

}  // namespace hopvec
