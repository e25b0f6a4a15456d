#include "host/jobs/frontend.hpp"

#include <utility>

namespace hopvec::jobs {
namespace {

thread_local Frontend* current = nullptr;

}  // namespace

Frontend::Frontend() : outer_(std::exchange(current, this)) {}

Frontend::~Frontend() {
  current = outer_;
}

Frontend& frontend() {
  return *current;
}

}  // namespace hopvec::jobs
