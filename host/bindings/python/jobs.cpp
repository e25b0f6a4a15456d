// Runs the command's own jobs, with flags from keywords and with results that stay in memory.
#include <nanobind/stl/string.h>
#include <omp.h>

#include <chrono>
#include <map>

#include "host/bindings/python/given.hpp"
#include "host/bindings/python/names.hpp"
#include "host/jobs/command.hpp"
#include "host/settings/method_table.hpp"
#include "kernels/cpu/interruption.hpp"

namespace hopvec::python {
namespace {

using namespace jobs;
using Clock = std::chrono::steady_clock;

/// It takes the interpreter's lock only now and then.
class PythonFrontend final : public Frontend {
 public:
  /// `listener` has the methods say, warn and show_progress.
  PythonFrontend(nb::handle listener, Kept& kept) : listener_(listener), kept_(kept) {}
  // PyTorch shares the setting, which a job's --workers changes.
  ~PythonFrontend() override { omp_set_num_threads(threads_); }

  void say(std::string_view message) override { tell("say", message); }
  void warn(std::string_view message) override { tell("warn", message); }
  void show_progress(const std::string& title, std::int64_t done, std::int64_t total) override {
    if (Clock::now() < next_progress_ && done < total) return;
    with_python([&] { listener_.attr("show_progress")(title, done, total); });
    next_progress_ = Clock::now() + kInterval;
  }
  void end_progress() noexcept override {}
  void defer_interrupts(bool deferred) noexcept override { defers_ = deferred; }
  [[nodiscard]] bool interrupted() const override { return noted_ != nullptr; }
  void stop() override { std::rethrow_exception(noted_); }
  [[nodiscard]] Kept* kept() override { return &kept_; }

 private:
  static constexpr std::chrono::milliseconds kInterval{50};

  /// Any Python code may run a signal's handler, and so raise its exception.
  void with_python(const std::function<void()>& call) {
    const nb::gil_scoped_acquire lock;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      call();
    } catch (const nb::python_error&) {
      if (!defers_ || interrupted()) throw;
      noted_ = std::current_exception();
    }
  }
  void tell(const char* method, std::string_view message) {
    const nb::gil_scoped_acquire lock;
    listener_.attr(method)(to_text(message));
  }

  nb::handle listener_;
  Kept& kept_;
  int threads_ = omp_get_max_threads();
  bool defers_ = false;
  std::exception_ptr noted_;
  Clock::time_point next_progress_;
  kernels::Interruptible interruptible_{[this, next = Clock::now() + kInterval]() mutable {
    if (Clock::now() < next) return;
    with_python([] {});
    next = Clock::now() + kInterval;
  }};
};

auto command_named(const std::string& name) {
  return one_of<void (*)(const Parse&)>("the command", name,
                                        {{"embed", embed_command},
                                         {"train", train_command},
                                         {"evaluate", evaluate_command},
                                         {"recommend", recommend_command},
                                         {"score", score_command},
                                         {"plot", plot_command},
                                         {"walk", walk_command},
                                         {"info", info_command},
                                         {"methods", methods_command}});
}

/// Each flag's names, the name of its value, its help and its group's title.
nb::list flags_of(const std::string& command) {
  struct Described : std::exception {};
  nb::list flags;
  Kept kept;
  PythonFrontend silent(nb::none(), kept);
  try {
    command_named(command)(
        [&](const std::string&, const std::vector<FlagGroup>& groups) -> Report& {
          for (const auto& [title, members] : groups) {
            for (const Flag& flag : members)
              flags.append(nb::make_tuple(flag.names, flag.value_name, flag.help, title));
          }
          throw Described();
        });
  } catch (const Described&) {
    return flags;
  }
  fail("{} describes no flags", command);
}

/// `flags` has each flag's text, and `inputs` what stands for the files. Returns the report's JSON.
std::string run_job(const std::string& command, const nb::dict& flags, const nb::dict& inputs,
                    nb::handle listener, Kept& kept) {
  std::map<std::string, Value> values;
  for (const auto [name, text] : flags) {
    Value value{to_bytes(name), to_bytes(text)};
    if (inputs.contains(name)) value.data = &nb::cast<const HeldInput&>(inputs[name]).given;
    values.emplace(value.flag, value);
  }
  const auto run = command_named(command);
  PythonFrontend front(listener, kept);
  const nb::gil_scoped_release unlocked;
  Job job;
  Report report(true, job);
  run([&](const std::string&, const std::vector<FlagGroup>& groups) -> Report& {
    for (const FlagGroup& group : groups) {
      for (const Flag& flag : group.flags) {
        if (values.contains(flag.name())) flag.set(values.at(flag.name()));
      }
    }
    return report;
  });
  return report.text();
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("flags_of", flags_of);
  module.def("run_job", run_job);
  module.def("method_takes",
             [](const std::string& command, const std::string& method, const std::string& flag) {
               return find_method(command, {"method", method}).flags.contains(flag);
             });
  module.def("suggestion", [](nb::handle typed, const nb::list& names) {
    return suggestion(to_bytes(typed), to_names(names));
  });
}

}  // namespace hopvec::python
