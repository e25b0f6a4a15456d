#include "host/distributed/job.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string_view>

#include "host/runtime/plugin.hpp"

namespace hopvec {
namespace {

/// Open MPI sets the first variable, and MPICH the second.
bool is_one_of_several() {
  return std::ranges::any_of(std::initializer_list<const char*>{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"},
                             [](const char* name) {
                               const char* size = std::getenv(name);
                               return size != nullptr && std::string_view(size) != "1";
                             });
}

std::int64_t bytes_of(MatrixView<const float> values) {
  return values.rows * values.cols * std::int64_t{sizeof(float)};
}

}  // namespace

void Job::join() {
  if (host_ || !is_one_of_several()) return;
  // Open MPI's own plug-ins look for its symbols in the global scope.
  host_.reset(load_plugin<decltype(hopvec_make_mpi_link)>(
      "support for several processes, which is built where MPI is found,", "libhopvec_mpi.so",
      "hopvec_make_mpi_link", RTLD_GLOBAL)());
  place_ = host_->place();
  require(ranks() > 1,
          "the launcher is of another MPI than the one that hopvec was built with; to run one "
          "process on its own, unset PMI_SIZE and OMPI_COMM_WORLD_SIZE");
}

void Job::finish() {
  gpus_.reset();
  if (host_) host_->finish();
}

void Job::count(const RankFigures& more) {
  if (rehearsing_) return;
  figures_.peak_table_bytes = std::max(figures_.peak_table_bytes, more.peak_table_bytes);
  figures_.pairs_trained += more.pairs_trained;
  figures_.bytes_exchanged += more.bytes_exchanged;
}

double Job::total(double own) {
  const std::vector<double> all = gather(own);
  return std::accumulate(all.begin(), all.end(), 0.0);
}

void Job::link_gpus(decltype(&hopvec_make_nccl_link) make, int device) {
  gpus_.reset(make(*host_, device));
}

kernels::Link& Job::link_for(Context& context, MatrixView<const float> sent) {
  count({.bytes_exchanged = bytes_of(sent)});
  if (sent.device.kind == DeviceKind::Cpu) return *host_;
  if (!gpus_) {
    link_gpus(load_plugin<decltype(hopvec_make_nccl_link)>(
                  "support for several GPUs, which is built where NCCL is found,",
                  "libhopvec_nccl.so", "hopvec_make_nccl_link"),
              sent.device.index);
  }
  context.synchronize();
  return *gpus_;
}

void Job::sum(Context& context, MatrixView<float> values) {
  if (!rehearsing_) link_for(context, values).sum(values.data, values.rows * values.cols);
}

void Job::pass_on(Context& context, MatrixView<const float> sent, MatrixView<float> received) {
  link_for(context, sent).pass_on(sent.data, received.data, sent.rows * sent.cols);
}

void Job::send_to_first(int rank, MatrixView<float> host_values) {
  if (place_.rank != 0) count({.bytes_exchanged = bytes_of(host_values)});
  host_->send_to_first(rank, host_values.data, host_values.rows * host_values.cols);
}

}  // namespace hopvec
