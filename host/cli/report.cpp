#include "host/cli/report.hpp"

#include <fmt/core.h>
#include <unistd.h>
#if HOPVEC_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "host/io/output.hpp"

namespace hopvec::cli {
namespace {

// Standard error belongs to the whole process.
bool silent = false;
std::string speaker;

using Json = nlohmann::ordered_json;
using Seconds = std::chrono::duration<double>;

Json to_object(const Report::Record& record) {
  Json object = Json::object();
  for (const auto& field : record) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object;
}

std::string to_text(const Report::Scalar& scalar) {
  if (const double* real = std::get_if<double>(&scalar)) return fmt::format("{:.4f}", *real);
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, scalar);
}

}  // namespace

void Report::join_job() {
  job_.join();
  silent = job_.rank() > 0;
  if (job_.ranks() > 1) speaker = fmt::format("rank {}: ", job_.rank());
}

void Report::add_detail(std::string key, Scalar value) {
  if (json_) add(std::move(key), std::move(value));
}

void Report::lap(std::string key) {
  const auto now = std::chrono::steady_clock::now();
  add_detail(std::move(key), Seconds(now - std::exchange(lap_start_, now)).count());
}

// Not through a context, as the first phase comes before there is one.
void Report::begin(const char* phase) {
  phases_.push_back({phase, lap_start_});
#if HOPVEC_WITH_CUDA
  nvtxRangePushA(phase);
#endif
}

void Report::end() {
#if HOPVEC_WITH_CUDA
  nvtxRangePop();
#endif
  lap_start_ = phases_.back().start;
  lap(phases_.back().name + "_seconds");
  phases_.pop_back();
}

void Report::print() const {
  std::string text;
  if (json_) {
    Json object = to_object(values_);
    for (const auto& [key, records] : lists_) {
      object[key] = Json::array();
      for (const Record& record : records) object[key].push_back(to_object(record));
    }
    text = object.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  } else {
    for (const auto& [key, value] : values_)
      text += fmt::format("{:<20} {}\n", key, to_text(value));
    text += lines_;
  }
  if (text.empty()) return;
  io::Output out("-");
  out.write(text);
  out.commit();
}

void say(std::string_view message) {
  if (!silent) std::fputs(fmt::format("hopvec: {}\n", message).c_str(), stderr);
}

void say_error(std::string_view message) {
  std::fputs(fmt::format("hopvec: {}error: {}\n", speaker, message).c_str(), stderr);
}

ProgressBar::ProgressBar(std::string title)
    : title_(std::move(title)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_ != start_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::update(std::int64_t done, std::int64_t total) {
  if (!on_terminal_ || done <= 0 || total <= 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (drawn_ != start_ && Seconds(now - drawn_).count() < 0.1) return;
  drawn_ = now;
  constexpr int kWidth = 30;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const auto left = static_cast<std::int64_t>(Seconds(now - start_).count() * (1 / share - 1));
  const std::string line = fmt::format("\r{} [{:<{}}] {:3.0f}% {}:{:02} left\x1b[K", title_,
                                       std::string(static_cast<std::size_t>(share * kWidth), '='),
                                       kWidth, 100 * share, left / 60, left % 60);
  std::fputs(line.c_str(), stderr);
}

}  // namespace hopvec::cli
