// The side of a job that the command and Python each supply.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/model.hpp"
#include "host/distributed/job.hpp"

namespace hopvec::jobs {

/// Results that a program takes in place of files.
struct Kept {
  struct Wanted {
    bool embeddings = false;
    bool predictions = false;
    bool probabilities = false;
    bool on_device = false;  ///< Those three stay on the job's device.
  } wanted;

  std::vector<std::string> notes;  ///< Of the graph's reader.
  std::vector<std::string> names;  ///< Of the rows below, or of the nodes in the walks.
  std::optional<Model> model;      ///< Unless it would only repeat the embeddings.
  Matrix<> embeddings;
  Matrix<std::int32_t> predictions;  ///< As Model::predict_into(), in one column if that will do.
  Matrix<double> estimates;
  Matrix<> probabilities;
  Matrix<NodeId> walks;
  Matrix<NodeId> links;  ///< Both ends of each, among the names.
  Matrix<> scores;
  Matrix<> points;
  std::string picture;
};

/// While one lives, it serves the jobs that its thread runs.
class Frontend {
 public:
  Frontend();
  Frontend(const Frontend&) = delete;
  Frontend& operator=(const Frontend&) = delete;
  virtual ~Frontend();

  virtual void say(std::string_view message) = 0;
  /// What should not be overlooked.
  virtual void warn(std::string_view message) { say(message); }
  virtual void show_progress(const std::string& title, std::int64_t done, std::int64_t total) = 0;
  virtual void end_progress() noexcept = 0;

  /// While they are deferred, interrupts are only noted, so that a checkpoint can be saved first.
  virtual void defer_interrupts(bool deferred) noexcept = 0;
  [[nodiscard]] virtual bool interrupted() const = 0;
  /// Acts on the one that it or another rank noted, and does not return.
  virtual void stop() = 0;
  /// On another thread, while the job may be reading. If it returns, the job throws the same later.
  virtual void device_failed(const std::exception& /*error*/) {}

  /// Joins the processes that a launcher has started together, or with `on_all_gpus` starts one for
  /// each GPU and does not return.
  virtual void join(Job& /*job*/, bool /*on_all_gpus*/) {}

  /// Null if the results go to files.
  [[nodiscard]] virtual Kept* kept() { return nullptr; }

 private:
  Frontend* outer_;
};

Frontend& frontend();

inline void say(std::string_view message) {
  frontend().say(message);
}

class ProgressBar {
 public:
  explicit ProgressBar(std::string title) : title_(std::move(title)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { frontend().end_progress(); }

  void update(std::int64_t done, std::int64_t total) {
    frontend().show_progress(title_, done, total);
  }

 private:
  std::string title_;
};

}  // namespace hopvec::jobs
