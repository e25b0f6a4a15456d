#pragma once

#include <mpi.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace hopvec::kernels {

/// Throws Error unless the status is success.
void check_mpi(int status);

/// Finds the failures that MPI does not report: a process that has met an error, has been killed
/// without its launcher ending the job, or is beyond a broken network. The first rank and each of
/// the others send one another a beat every second. One thread at a time may use it.
class RollCall {
 public:
  using Seconds = std::chrono::duration<double>;

  struct Failure {
    std::string cause;
    bool reported = false;  ///< By the process that met it, rather than noticed here.
  };

  /// On a communicator of its own. `hosts` has each rank's.
  RollCall(MPI_Comm communicator, std::vector<std::string> hosts, Seconds patience);

  /// Every rank must be about to call it.
  void begin();
  /// Stops answering for this rank. The call has ended when no longer active().
  void leave() { leaving_ = true; }
  [[nodiscard]] bool active() const { return active_; }

  /// Call it several times a second while it is active.
  std::optional<Failure> poll();
  /// Tells every other rank, once, and does not wait for long.
  void report(const std::string& cause) noexcept;
  /// Such as "rank 3 on node7".
  [[nodiscard]] std::string name_of(int rank) const;

 private:
  using Clock = std::chrono::steady_clock;
  enum Tag { kBeat, kGoodbye, kFailure };

  struct Peer {
    int rank;
    Seconds silence = {};
    bool left = false;
  };

  void send_to_peers(Tag tag);
  std::optional<Failure> receive();

  MPI_Comm communicator_;
  std::vector<std::string> hosts_;
  Seconds patience_;
  int rank_ = 0;
  std::vector<Peer> peers_;
  bool active_ = false;
  bool leaving_ = false;
  bool said_goodbye_ = false;
  Clock::time_point polled_at_;
  Clock::time_point beat_at_;
  std::string reported_;  ///< It may never finish being sent.
};

}  // namespace hopvec::kernels
