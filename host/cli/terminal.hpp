// Results go to standard output, and everything else to standard error.
#pragma once

#include <chrono>
#include <optional>

#include "host/jobs/command.hpp"

namespace hopvec::cli {

using namespace jobs;

void generate_command(const Parse& parse);
void check_command(const Parse& parse);

void print(const Report& report);

/// Of several processes only the first speaks, and an error names its rank. A deferred SIGINT that
/// comes again, a second or more later, ends the process at once.
class Terminal final : public Frontend {
 public:
  /// `arguments` are those of main().
  Terminal(Job& job, char** arguments) : job_(job), arguments_(arguments) {}

  void say(std::string_view message) override;
  /// Says it, and ends any other processes with that status, which it returns.
  [[nodiscard]] int fail(std::string_view message, int status) const;
  void join(Job& job, bool on_all_gpus) override;
  void show_progress(const std::string& title, std::int64_t done, std::int64_t total) override;
  void end_progress() noexcept override;
  void defer_interrupts(bool deferred) noexcept override;
  [[nodiscard]] bool interrupted() const override;
  void stop() override;
  void device_failed(const std::exception& error) override;

 private:
  void say_error(std::string_view message) const;

  struct Bar {
    std::chrono::steady_clock::time_point started;
    std::int64_t first_done;
    std::chrono::steady_clock::time_point drawn = {};
  };

  Job& job_;
  char** arguments_;
  std::optional<Bar> bar_;
};

}  // namespace hopvec::cli
