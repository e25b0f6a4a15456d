// Once the link is made, no call of MPI blocks, so a failure is noticed whatever is being waited
// for. A second thread polls while the first computes: it answers the roll call, and MPI moves
// nothing unless it is called.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>

#include "hopvec/error.hpp"
#include "kernels/links/link.hpp"
#include "kernels/links/roll_call.hpp"

namespace hopvec::kernels {
namespace {

using namespace std::chrono_literals;

/// MPI counts in int, and a sum takes work space as large as its message.
template <typename Action>
void in_messages(std::int64_t count, const Action& action) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 24;
  for (std::int64_t first = 0; first < count; first += kLongest) {
    action(first, static_cast<int>(std::min(kLongest, count - first)));
  }
}

/// 0 is for ever, as under a debugger.
RollCall::Seconds patience() {
  const char* text = std::getenv("HOPVEC_RANK_TIMEOUT");
  if (text == nullptr) return 20s;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (end != text && *end == '\0' && (seconds == 0 || seconds >= 1))
    return RollCall::Seconds(seconds);
  throw Error(std::string("HOPVEC_RANK_TIMEOUT must be 0, or at least 1 second, not ") + text);
}

MPI_Comm copy_of(MPI_Comm communicator) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(communicator, &copy));
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  return copy;
}

Place place_in(MPI_Comm communicator) {
  Place place;
  MPI_Comm_rank(communicator, &place.rank);
  MPI_Comm_size(communicator, &place.ranks);
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  MPI_Comm_rank(machine, &place.local_rank);
  MPI_Comm_size(machine, &place.local_ranks);
  check_mpi(MPI_Allreduce(&place.rank, &place.machine, 1, MPI_INT, MPI_MIN, machine));
  MPI_Comm_free(&machine);
  return place;
}

std::vector<std::string> hosts_of(MPI_Comm communicator, int ranks) {
  using Name = std::array<char, MPI_MAX_PROCESSOR_NAME>;
  Name own{};
  int length = 0;
  MPI_Get_processor_name(own.data(), &length);
  std::vector<Name> all(ranks);
  check_mpi(
      MPI_Allgather(&own, sizeof own, MPI_CHAR, all.data(), sizeof own, MPI_CHAR, communicator));
  std::vector<std::string> hosts(ranks);
  std::ranges::transform(all, hosts.begin(), [](const Name& name) { return name.data(); });
  return hosts;
}

class MpiLink final : public HostLink {
 public:
  /// With `last_words`, the link owns MPI and the process.
  MpiLink(MPI_Comm given, LastWords last_words)
      : last_words_(std::move(last_words)),
        data_(copy_of(given)),
        signals_(copy_of(given)),
        place_(place_in(data_)),
        roll_call_(signals_, hosts_of(data_, place_.ranks), patience()) {
    int level = 0;
    MPI_Query_thread(&level);
    // A caller may use MPI itself, in its callback.
    can_watch_ =
        level >= (last_words_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE) && patience() > 0s;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &can_watch_, 1, MPI_CXX_BOOL, MPI_LAND, data_));
  }

  ~MpiLink() override {
    stop_watcher();
    int finalized = 0;
    MPI_Finalized(&finalized);
    // A failure leaves messages on their way, which a later communicator must not receive.
    if (failure_) std::ignore = control_.release();
    if (finalized != 0 || failure_) return;
    MPI_Comm_free(&data_);
    MPI_Comm_free(&signals_);
  }

  [[nodiscard]] Place place() const override { return place_; }

  void start_sum(const float* own, float* sums, std::int64_t count, void* /*stream*/) override {
    start([&] {
      in_messages(count, [&](std::int64_t first, int size) {
        check_mpi(MPI_Iallreduce(own == sums ? MPI_IN_PLACE : own + first, sums + first, size,
                                 MPI_FLOAT, MPI_SUM, data_, &transfers_.emplace_back()));
      });
    });
  }

  void start_exchange(std::span<const Sent> sent, std::span<const Received> received,
                      void* /*stream*/) override {
    const auto post = [&](auto call, const auto& messages) {
      for (const auto& message : messages) {
        in_messages(message.bytes, [&](std::int64_t first, int size) {
          check_mpi(call(message.data + first, size, MPI_BYTE, message.peer, 0, data_,
                         &transfers_.emplace_back()));
        });
      }
    };
    start([&] {
      post(MPI_Irecv, received);
      post(MPI_Isend, sent);
    });
  }

  void wait() override {
    wait_until([&] { return transfers_.empty(); }, false);
  }

  void share(const void* own, void* all, int bytes) override {
    std::vector<char>& room = *control_;
    room.resize(std::size_t{1} * bytes * place_.ranks);
    std::memcpy(room.data() + std::size_t{1} * bytes * place_.rank, own, bytes);
    complete([&](MPI_Request* request) {
      return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, room.data(), bytes, MPI_BYTE, data_,
                            request);
    });
    std::memcpy(all, room.data(), room.size());
  }

  void broadcast(void* data, int bytes) override {
    control_->assign(static_cast<char*>(data), static_cast<char*>(data) + bytes);
    complete([&](MPI_Request* request) {
      return MPI_Ibcast(control_->data(), bytes, MPI_BYTE, 0, data_, request);
    });
    std::ranges::copy(*control_, static_cast<char*>(data));
  }

  [[nodiscard]] bool has_transfers() override {
    const std::lock_guard lock(mutex_);
    return !transfers_.empty();
  }

  void check() override {
    std::unique_lock lock(mutex_);
    if (!failure_) poll_ranks();
    act_on_failure(lock);
  }

  void fail(std::string_view cause) noexcept override {
    constexpr unsigned kSecondsToEnd = 15;
    const std::lock_guard lock(mutex_);
    if (failure_) return;
    failure_ = {roll_call_.name_of(place_.rank) + " failed: " + std::string(cause)};
    own_failure_ = true;
    if (last_words_) alarm(kSecondsToEnd);
    roll_call_.report(failure_->cause);
  }

  void begin_watch() override {
    if (watches_++ > 0) return;
    complete([&](MPI_Request* request) { return MPI_Ibarrier(data_, request); });
    if (!can_watch_) return;
    roll_call_.begin();
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }

  void end_watch() override {
    if (--watches_ > 0) return;
    stop_watcher();
    if (!can_watch_) return complete([&](auto* request) { return MPI_Ibarrier(data_, request); });
    roll_call_.leave();
    wait_until([&] { return !roll_call_.active(); }, true);
  }

  void finish() override {
    constexpr unsigned kSecondsToFinish = 40;
    end_watch();
    alarm(kSecondsToFinish);  // It waits for every rank, and no one watches any longer.
    MPI_Finalize();
    alarm(0);
  }

  [[noreturn]] void abort(int status) override {
    constexpr unsigned kSecondsToAbort = 5;
    mutex_.lock();  // For good, so that the other thread keeps out of MPI.
    // srun drops the output that is still on its way, which is the cause.
    std::this_thread::sleep_for(1s);
    alarm(kSecondsToAbort);  // It waits for the launcher, which may be out of reach.
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  template <typename Post>
  void start(const Post& post) {
    std::unique_lock lock(mutex_);
    act_on_failure(lock);
    post();
    started_.notify_one();
  }

  template <typename Post>
  void complete(const Post& post) {
    MPI_Request request = MPI_REQUEST_NULL;
    start([&] { check_mpi(post(&request)); });
    const auto is_done = [&] {
      int done = 0;
      check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      return done != 0;
    };
    wait_until(is_done, true);
  }

  /// What `may_idle` waits for can take minutes, while another rank needs this core.
  template <typename Done>
  void wait_until(const Done& done, bool may_idle) {
    const auto idle_from = std::chrono::steady_clock::now() + 20ms;
    while (true) {
      std::unique_lock lock(mutex_);
      // What has finished counts, even if a rank has failed since.
      if (!failure_) test_transfers();
      const bool is_done = !failure_ && done();
      if (!failure_) poll_ranks();
      if (is_done) return;
      act_on_failure(lock);
      lock.unlock();
      may_idle&& std::chrono::steady_clock::now() > idle_from ? std::this_thread::sleep_for(500us)
                                                              : std::this_thread::yield();
    }
  }

  void test_transfers() {
    int done = 0;
    check_mpi(MPI_Testall(static_cast<int>(transfers_.size()), transfers_.data(), &done,
                          MPI_STATUSES_IGNORE));
    if (done != 0) transfers_.clear();
  }

  void poll_ranks() {
    failure_ = roll_call_.poll();
    if (failure_ && !failure_->reported) roll_call_.report(failure_->cause);
  }

  void act_on_failure(std::unique_lock<std::mutex>& lock) {
    if (!failure_) return;
    if (!last_words_ || own_failure_) throw Error(failure_->cause);
    lock.unlock();
    std::call_once(ending_, [this] {
      // Most launchers end this process first, and keep the status of the one that failed.
      if (failure_->reported) std::this_thread::sleep_for(3s);
      last_words_(failure_->cause);
      abort(EXIT_FAILURE);
    });
  }

  void watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested() && !failure_) {
      try {
        test_transfers();
        poll_ranks();
      } catch (const Error& error) {
        failure_ = {error.what()};
      }
      const bool idle = transfers_.empty();
      started_.wait_for(lock, stop, idle ? 100ms : 500us,
                        [&] { return idle && !transfers_.empty(); });
    }
    if (last_words_ && !own_failure_) act_on_failure(lock);
  }

  void stop_watcher() { watcher_ = {}; }

  LastWords last_words_;
  MPI_Comm data_;
  MPI_Comm signals_;
  Place place_;
  bool can_watch_ = false;
  int watches_ = 0;
  std::once_flag ending_;
  /// For share() and broadcast(), which MPI may finish after a failure has ended the wait.
  std::unique_ptr<std::vector<char>> control_ = std::make_unique<std::vector<char>>();

  std::mutex mutex_;  ///< For MPI, and what follows.
  RollCall roll_call_;
  std::vector<MPI_Request> transfers_;
  std::optional<RollCall::Failure> failure_;
  bool own_failure_ = false;
  std::condition_variable_any started_;
  std::jthread watcher_;
};

}  // namespace
}  // namespace hopvec::kernels

hopvec::kernels::HostLink* hopvec_start_mpi(const hopvec::kernels::LastWords& last_words) {
  using namespace hopvec::kernels;
  patience();  // A bad value is refused while the process can still end in the usual way.
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  auto link = std::make_unique<MpiLink>(MPI_COMM_WORLD, last_words);
  link->begin_watch();
  return link.release();
}

hopvec::kernels::HostLink* hopvec_make_mpi_link(int communicator) {
  int started = 0;
  int finalized = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finalized);
  if (started == 0 || finalized != 0) {
    throw hopvec::Error(
        "a communicator was given, but the MPI that hopvec was built with is not running; call "
        "MPI_Init_thread first, and link the same MPI");
  }
  MPI_Comm given = MPI_Comm_f2c(communicator);
  if (given == MPI_COMM_NULL || given == MPI_Comm{}) {
    throw hopvec::Error(std::to_string(communicator) +
                        " is no communicator of this process; give MPI_Comm_c2f() of one");
  }
  return new hopvec::kernels::MpiLink(given, {});
}
