#pragma once

#include <cstdint>
#include <future>
#include <string>

#include "hopvec/context.hpp"
#include "host/jobs/method_flags.hpp"

namespace hopvec::jobs {

Flag seed_flag(std::uint64_t& seed);
Flag device_flag(std::string& device);

/// Where and how a command computes.
class RunFlags {
 public:
  std::string device = "auto";
  int workers = 0;
  std::uint64_t seed = 0;
  bool deterministic = false;
  bool strict_fp32 = false;
  bool bf16 = false;
  bool untuned = false;
  std::size_t memory_limit = 0;  ///< 0 takes what is free.

  /// With `methods`, it includes the flags that only some of them take.
  FlagGroup group(MethodFlags* methods = nullptr);
  /// For a command that several processes can run together, as they do from here on.
  void join_job(const Report& report);
  /// Starts the device on another thread, so that a command can read its files meanwhile. One that
  /// cannot be used may end the process at once, so nothing that would be left behind may be
  /// written before the wait. Also sets the number of threads for what has no context, such as
  /// reading. Several ranks start theirs together, before it returns.
  void start_device(const Report& report);
  /// Says which device it took, and why. Call it once.
  Context wait_for_device(Report& report);
  /// Waits, and says nothing.
  [[nodiscard]] Context context() const;

 private:
  struct Started {
    Context context;
    std::string description;
    double seconds = 0;
  };

  [[nodiscard]] Started start(Job& job, std::size_t free_on_host) const;
  [[nodiscard]] DeviceChoice open_device(const Job& job) const;

  std::shared_future<Started> started_;
};

}  // namespace hopvec::jobs
