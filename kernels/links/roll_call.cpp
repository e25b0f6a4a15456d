#include "kernels/links/roll_call.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hopvec/error.hpp"

namespace hopvec::kernels {

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(std::string("MPI failed: ") + text);
}

RollCall::RollCall(MPI_Comm communicator, std::vector<std::string> hosts, Seconds patience)
    : communicator_(communicator), hosts_(std::move(hosts)), patience_(patience) {
  MPI_Comm_rank(communicator_, &rank_);
  if (rank_ > 0) peers_.push_back({0});
  for (int rank = 1; rank_ == 0 && rank < std::ssize(hosts_); ++rank) peers_.push_back({rank});
}

std::string RollCall::name_of(int rank) const {
  return "rank " + std::to_string(rank) + " on " + hosts_[rank];
}

void RollCall::begin() {
  active_ = true;
  polled_at_ = Clock::now();
}

void RollCall::send_to_peers(Tag tag) {
  for (const Peer& peer : peers_) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Isend(nullptr, 0, MPI_CHAR, peer.rank, tag, communicator_, &request));
    MPI_Request_free(&request);
  }
}

std::optional<RollCall::Failure> RollCall::receive() {
  while (true) {
    int arrived = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_, &arrived, &status));
    if (arrived == 0) return std::nullopt;
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string text(length, ' ');
    check_mpi(MPI_Recv(text.data(), length, MPI_CHAR, status.MPI_SOURCE, status.MPI_TAG,
                       communicator_, MPI_STATUS_IGNORE));
    if (status.MPI_TAG == kFailure) return Failure{text, true};
    Peer& peer = peers_[rank_ == 0 ? status.MPI_SOURCE - 1 : 0];
    peer.silence = {};
    peer.left = status.MPI_TAG == kGoodbye;
  }
}

std::optional<RollCall::Failure> RollCall::poll() {
  constexpr Seconds kLongestPause{1};
  if (auto failure = receive()) return failure;
  if (!active_) return std::nullopt;
  const Clock::time_point now = Clock::now();
  // A job that was suspended as a whole has lost no one.
  const Seconds passed = std::min<Seconds>(now - std::exchange(polled_at_, now), kLongestPause);
  for (Peer& peer : peers_) {
    if (peer.left || (peer.silence += passed) < patience_) continue;
    return Failure{name_of(peer.rank) + " has not answered for " +
                   std::to_string(std::lround(patience_.count())) +
                   " s: it has ended, or the network to it is down"};
  }

  // The first rank leaves last, so no message is on its way once a rank is no longer active.
  const bool all_left = std::ranges::all_of(peers_, &Peer::left);
  if (leaving_ && !said_goodbye_ && (rank_ > 0 || all_left)) {
    send_to_peers(kGoodbye);
    said_goodbye_ = true;
  }
  if (said_goodbye_ && all_left) {
    for (Peer& peer : peers_) peer = {peer.rank};
    active_ = leaving_ = said_goodbye_ = false;
  } else if (!said_goodbye_ && now - beat_at_ >= std::min(kLongestPause, patience_ / 4)) {
    send_to_peers(kBeat);
    beat_at_ = now;
  }
  return std::nullopt;
}

void RollCall::report(const std::string& cause) noexcept {
  constexpr std::size_t kLongestCause = 2000;  // MPI sends as much without waiting to be asked.
  constexpr Seconds kLongestWait{1};
  reported_ = cause.substr(0, kLongestCause);
  std::vector<MPI_Request> requests(hosts_.size(), MPI_REQUEST_NULL);
  for (int rank = 0; rank < std::ssize(hosts_); ++rank) {
    if (rank == rank_) continue;
    MPI_Isend(reported_.data(), static_cast<int>(reported_.size()), MPI_CHAR, rank, kFailure,
              communicator_, &requests[rank]);
  }
  const Clock::time_point start = Clock::now();
  for (int sent = 0; sent == 0 && Clock::now() - start < kLongestWait;) {
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &sent, MPI_STATUSES_IGNORE);
  }
}

}  // namespace hopvec::kernels
