#include "host/distributed/job.hpp"

#include <cstdlib>
#include <limits>

#include "host/distributed/launcher.hpp"
#include "host/distributed/shared_memory.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/runtime/plugin.hpp"
#include "host/runtime/refusal.hpp"

namespace hopvec {
namespace {

constexpr int kNoMoreRequests = -1;

template <typename Function>
Function* load_mpi_plugin(const char* name) {
  // Open MPI's own plug-ins look for its symbols in the global scope.
  return load_plugin<Function>("support for several processes, which is built where MPI is found,",
                               "libhopvec_mpi.so", name, RTLD_GLOBAL);
}

}  // namespace

void Job::join_launched(const kernels::LastWords& last_words) {
  if (host_ || !is_one_of_several()) return;
  host_.reset(load_mpi_plugin<decltype(hopvec_start_mpi)>("hopvec_start_mpi")(last_words));
  take_place();
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    require(ranks() > 1 || std::getenv(name) == nullptr,
            "the launcher is of another MPI than the one that hopvec was built with; to run one "
            "process on its own, unset {}",
            name);
  }
}

void Job::join(int communicator) {
  host_.reset(
      load_mpi_plugin<decltype(hopvec_make_mpi_link)>("hopvec_make_mpi_link")(communicator));
  take_place();
}

void Job::take_place() {
  place_ = host_->place();
  keeper_ = place_.machine;
  if (!can_share_memory(*this)) keeper_ = rank();
}

void Job::finish() {
  gpus_.reset();
  if (host_) host_->finish();
}

void Job::abort(int status) {
  if (ranks() > 1) host_->abort(status);
}

void Job::fail(std::string_view cause) noexcept {
  if (ranks() == 1) return;
  host_->fail(cause);
  if (gpus_) gpus_->fail(cause);
}

void Job::together(const std::function<void()>& work) {
  if (ranks() == 1) return work();
  try {
    host_->begin_watch();
    work();
    wait();
    host_->end_watch();
  } catch (const std::exception& error) {
    fail(error.what());
    throw;
  } catch (...) {
    fail("a callback threw an exception");
    throw;
  }
}

std::vector<double> Job::totals(std::span<const double> own) {
  const std::vector<double> all = gather_all(own);
  std::vector<double> sums(own.size());
  for (std::size_t at = 0; at < all.size(); ++at) sums[at % own.size()] += all[at];
  return sums;
}

std::string Job::of_first(std::string own) {
  own.resize(of_first(own.size()));
  broadcast(std::span(own));
  return own;
}

void Job::follow_first(const std::function<void()>& lead, const std::function<void(int)>& answer) {
  if (rank() == 0) {
    lead();
    return ask(kNoMoreRequests);
  }
  for (int request = of_first(0); request != kNoMoreRequests; request = of_first(0))
    answer(request);
}

void Job::start_sum(Context& context, MatrixView<const float> own, MatrixView<float> sums) {
  if (!linked() || own.empty()) return;
  count({.bytes_exchanged = own.rows * own.cols * std::int64_t{sizeof(float)}});
  link_for(own.device).start_sum(own.data, sums.data, own.rows * own.cols, context.stream());
}

void Job::start(Context& context, const Exchange& exchange) {
  if (!linked() || (exchange.sent.empty() && exchange.received.empty())) return;
  for (const kernels::Sent& message : exchange.sent) count({.bytes_exchanged = message.bytes});
  link_for(exchange.device).start_exchange(exchange.sent, exchange.received, context.stream());
}

void Job::wait() {
  if (!linked()) return;
  try {
    host_->wait();
    if (gpus_) gpus_->wait();
  } catch (const Error& error) {
    fail(error.what());  // At once: freeing a GPU's memory on the way out would wait for NCCL.
    throw;
  }
}

void Job::link_devices(Device device, decltype(&hopvec_make_nccl_link) make) {
  if (gpus_ || ranks() == 1) return;
  const std::vector<Device> all = gather(device);
  for (int other = 1; other < ranks(); ++other) {
    require(all[other].kind == all[0].kind, "ranks 0 and {} differ in their kind of device", other);
  }
  if (device.kind == DeviceKind::Cpu) return;
  if (make == nullptr) {
    make = load_plugin<decltype(hopvec_make_nccl_link)>(
        "support for several GPUs, which is built where NCCL is found,", "libhopvec_nccl.so",
        "hopvec_make_nccl_link");
  }
  gpus_.reset(make(*host_, device.index));
}

void Job::require_host_memory(const std::string& how, double own_bytes) {
  struct Need {
    int machine;
    double bytes;
    double free;
  };
  double bytes = 0;
  double free = std::numeric_limits<double>::infinity();
  for (const Need& need :
       gather(Need{place_.machine, own_bytes, static_cast<double>(free_memory({}))})) {
    if (need.machine != place_.machine) continue;
    bytes += need.bytes;
    free = std::min(free, need.free);
  }
  if (bytes <= free) return;
  const std::string whom =
      local_ranks() == 1 ? "" : fmt::format(" for the {} ranks of a machine", local_ranks());
  throw Refusal(fmt::format("{}, this job needs {} of host memory{}, but {} is free", how,
                            shown_bytes(bytes), whom, shown_bytes(free)),
                bytes);
}

void Job::count(const RankFigures& more) {
  if (rehearsing_) return;
  figures_.peak_table_bytes = std::max(figures_.peak_table_bytes, more.peak_table_bytes);
  figures_.pairs_trained += more.pairs_trained;
  figures_.bytes_exchanged += more.bytes_exchanged;
}

}  // namespace hopvec
