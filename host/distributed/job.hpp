// The processes that train together. Every one of them must make the same calls here in the same
// order. Until it is joined, the job is this process alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "hopvec/context.hpp"
#include "kernels/links/link.hpp"

namespace hopvec {

/// What one process has done.
struct RankFigures {
  std::int64_t peak_table_bytes = 0;  ///< Embeddings and contexts, or an encoder's parameters.
  std::int64_t pairs_trained = 0;     ///< A node or a subgraph and its label count as a pair.
  std::int64_t bytes_exchanged = 0;   ///< That it handed over in sums and exchanges.
};

struct Share {
  std::int64_t first = 0;
  std::int64_t count = 0;

  /// Of `all` items cut into `parts` even runs.
  static Share even(std::int64_t all, std::int64_t part, std::int64_t parts) {
    const std::int64_t first = all * part / parts;
    return {first, all * (part + 1) / parts - first};
  }

  /// An optional array that was left out stays so.
  template <typename T>
  [[nodiscard]] Span<T> of(Span<T> items) const {
    return items.empty() ? items : items.subspan(first, count);
  }
  template <typename T>
  [[nodiscard]] MatrixView<T> of(MatrixView<T> rows) const {
    return rows.row_block(first, count);
  }
};

/// Packed arrays to and from other ranks, all on the host or all on one device.
struct Exchange {
  template <typename T>
  void send(int peer, MatrixView<T> rows) {
    add(sent, peer, rows);
  }
  template <typename T>
  void receive(int peer, MatrixView<T> rows) {
    add(received, peer, rows);
  }

  std::vector<kernels::Sent> sent;
  std::vector<kernels::Received> received;
  Device device;

 private:
  template <typename Byte, typename T>
  void add(std::vector<kernels::Message<Byte>>& messages, int peer, MatrixView<T> rows) {
    if (rows.empty()) return;
    messages.push_back({peer, reinterpret_cast<Byte*>(rows.data),
                        rows.rows * rows.cols * std::int64_t{sizeof(T)}});
    device = rows.device;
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

  /// For a program's main(): starts MPI, if a launcher started more than one process. From then on
  /// another's failure ends this one, and it must end by finish() or abort().
  void join_launched(const kernels::LastWords& last_words);
  void finish();
  /// Ends every process. It returns only if this one is alone.
  void abort(int status);
  /// For a library: joins those of the communicator with this Fortran handle.
  void join(int communicator);

  /// Tells the others why this process cannot go on. The job is of no further use.
  void fail(std::string_view cause) noexcept;
  /// After a failure: whether MPI may yet touch the memory of transfers, which it cannot give up.
  [[nodiscard]] bool holds_memory() const { return host_ && host_->has_transfers(); }
  /// Runs `work` in every process, and makes an exception in one a failure of all.
  void together(const std::function<void()>& work);

  [[nodiscard]] int rank() const { return place_.rank; }
  [[nodiscard]] int ranks() const { return place_.ranks; }
  [[nodiscard]] int local_rank() const { return place_.local_rank; }
  [[nodiscard]] int local_ranks() const { return place_.local_ranks; }
  [[nodiscard]] bool rehearsing() const { return rehearsing_; }
  /// The rank that makes what this one shares in host memory: the first of its machine, or itself
  /// where processes cannot share memory.
  [[nodiscard]] int keeper() const { return rehearsing_ ? rank() : keeper_; }
  [[nodiscard]] bool is_keeper() const { return keeper() == rank(); }

  /// This process's run of `count` items, which all of them hold.
  [[nodiscard]] Share share_of(std::int64_t count) const {
    return Share::even(count, rank(), ranks());
  }

  /// The values of each rank in turn. All have as many.
  template <typename T>
  [[nodiscard]] std::vector<T> gather_all(std::span<const T> own) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all;
    for (int rank = 0; rank < ranks(); ++rank) all.insert(all.end(), own.begin(), own.end());
    if (linked() && !own.empty())
      host_->share(own.data(), all.data(), static_cast<int>(own.size_bytes()));
    return all;
  }
  template <typename T>
  [[nodiscard]] std::vector<T> gather(const T& own) {
    return gather_all(std::span(&own, 1));
  }
  [[nodiscard]] std::vector<double> totals(std::span<const double> own);
  [[nodiscard]] double total(double own) { return totals({&own, 1}).front(); }
  [[nodiscard]] bool any(bool own) { return linked() ? total(own ? 1 : 0) > 0 : own; }
  /// From the first rank, of less than 2 GiB.
  template <typename T>
  void broadcast(std::span<T> values) {
    if (linked()) host_->broadcast(values.data(), static_cast<int>(values.size_bytes()));
  }
  template <typename T>
  [[nodiscard]] T of_first(T own) {
    broadcast(std::span(&own, 1));
    return own;
  }
  [[nodiscard]] std::string of_first(std::string own);

  /// The first rank runs `lead`. Whenever that calls ask(), the others run `answer`.
  void follow_first(const std::function<void()>& lead, const std::function<void(int)>& answer);
  void ask(int request) { std::ignore = of_first(request); }

  // A transfer follows the context's queued work. Its memory is the transfer's until wait().
  void start_sum(Context& context, MatrixView<const float> own, MatrixView<float> sums);
  void start(Context& context, const Exchange& exchange);
  void wait();

  /// Starts NCCL, unless that is done or there is no need. It takes memory of its own, so this
  /// comes before the device's is measured.
  /// `make` takes the place of its library.
  void link_devices(Device device, decltype(&hopvec_make_nccl_link) make = nullptr);
  /// Throws Refusal unless each machine has free what its processes need together. `how` says how
  /// the job would run.
  void require_host_memory(const std::string& how, double own_bytes);

  void count(const RankFigures& more);
  [[nodiscard]] const RankFigures& figures() const { return figures_; }

 private:
  [[nodiscard]] bool linked() const { return ranks() > 1 && !rehearsing_; }
  void take_place();
  kernels::Link& link_for(Device device) { return device == Device{} ? *host_ : *gpus_; }

  kernels::Place place_;
  int keeper_ = 0;
  RankFigures figures_;
  bool rehearsing_ = false;
  std::unique_ptr<kernels::HostLink> host_;
  std::unique_ptr<kernels::Link> gpus_;
};

}  // namespace hopvec
