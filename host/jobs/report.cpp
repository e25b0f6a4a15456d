#include "host/jobs/report.hpp"

#include <fmt/core.h>
#if HOPVEC_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

#include <nlohmann/json.hpp>

namespace hopvec::jobs {
namespace {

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

std::string Report::text() const {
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
  return text;
}

}  // namespace hopvec::jobs
