#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "host/distributed/job.hpp"
#include "host/jobs/frontend.hpp"

namespace hopvec::jobs {

/// A command's results, printed as JSON with --json and otherwise for people.
class Report {
 public:
  using Scalar = std::variant<bool, std::int64_t, double, std::string>;
  using Record = std::vector<std::pair<std::string, Scalar>>;

  Report(bool json, Job& job) : json_(json), job_(job) {}

  /// The processes that run the command.
  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] bool json() const { return json_; }
  /// A key that is already there takes the new value.
  void add(std::string key, Scalar value) {
    values_.emplace_back(std::move(key), std::move(value));
  }
  /// Left out unless the report is JSON.
  void add_detail(std::string key, Scalar value);
  /// An array of objects, which only JSON has. The reference stays valid.
  std::vector<Record>& add_list(std::string key) {
    return lists_.emplace_back(std::move(key), std::vector<Record>()).second;
  }
  /// What people get in its place.
  void add_line(const std::string& line) { lines_ += line + '\n'; }
  /// Adds the time since the last lap as a detail.
  void lap(std::string key);
  /// Opens a phase, which Nsight shows as a range. Phases may nest. Its time counts from the last
  /// lap or end of a phase, so that the outermost ones add up to the whole command.
  void begin(const char* phase);
  /// Ends the innermost phase, and adds its time as the detail PHASE_seconds.
  void end();
  [[nodiscard]] std::string text() const;

 private:
  struct Phase {
    std::string name;
    std::chrono::steady_clock::time_point start;
  };

  bool json_;
  Job& job_;
  Record values_;
  std::list<std::pair<std::string, std::vector<Record>>> lists_;
  std::string lines_;
  std::chrono::steady_clock::time_point lap_start_ = std::chrono::steady_clock::now();
  std::vector<Phase> phases_;
};

}  // namespace hopvec::jobs
