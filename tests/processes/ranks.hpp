// Every rank of a job runs the cases in step, so none may return early on one rank alone.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "host/training/training.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {

/// A context of the back end that this program tests.
Context rank_context(ContextOptions options);
/// Called once the job is joined.
void link_devices(Job& job);

/// The Fortran handle of all the ranks, or of the first `count`. The others get that of the rest.
int communicator_of(int count = 0);

inline const ContextOptions kOptions{.threads = 1, .precision = Precision::StrictFp32};
inline const ContextOptions kDeterministic{
    .threads = 1, .deterministic = true, .precision = Precision::StrictFp32};

class Ranks : public ::testing::Test {
 protected:
  Ranks() { renew_job(); }

  /// A job is of no use after an error.
  void renew_job() {
    job = std::make_unique<Job>();
    job->join(communicator_of());
    link_devices(*job);
  }
  Trainer shared_trainer(Context& context, const Method& method, const Dataset& data,
                         const TrainerOptions& options = {}) {
    return TrainerAccess::start(context, method, data, options, *job);
  }
  TrainingSetup shared_setup(Context& context, const Method& method, const Dataset& data) {
    return {.context = context, .method = method, .data = data, .job = *job};
  }
  /// The first rank's.
  std::filesystem::path shared_path() { return job->of_first((folder_ / "c").string()); }
  void expect_the_same_on_all(const HostMatrix<>& own) {
    std::vector<float> first = own.values;
    job->broadcast(std::span(first));
    EXPECT_EQ(own.values, first);
  }

  std::unique_ptr<Job> job;

 private:
  ScratchFolder folder_;
};

}  // namespace hopvec::test
