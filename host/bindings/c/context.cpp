// Failures and contexts.
#include <array>
#include <cstdio>
#include <new>

#include "host/bindings/c/boundary.hpp"

namespace hopvec::c {
namespace {

// Not a string, because noting a failure must not allocate.
thread_local std::array<char, 2048> last_error{};

hopvec_status note(hopvec_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

ContextOptions convert(const hopvec_context_options& given) {
  require(given.use_stream != 0 || given.stream == nullptr, "stream is set, but use_stream is not");
  ContextOptions options{
      .device = choose_device(given.device == nullptr ? "cpu" : given.device).device,
      .threads = given.threads,
      .deterministic = given.deterministic != 0,
      .precision = given.strict_fp32 != 0 ? Precision::StrictFp32 : Precision::Tf32,
      .memory_limit = given.memory_limit,
      .tune = given.no_tuning == 0};
  require(given.bf16 == 0 || given.strict_fp32 == 0, "bf16 and strict_fp32 exclude each other");
  if (given.bf16 != 0) options.precision = Precision::Bf16;
  if (given.use_stream != 0) options.stream = given.stream;
  if (given.allocate != nullptr) {
    options.allocator.allocate = std::bind_front(given.allocate, given.allocator_state);
  }
  if (given.release != nullptr) {
    options.allocator.release = std::bind_front(given.release, given.allocator_state);
  }
  if (given.allocate_async != nullptr) {
    options.allocator.allocate_async = std::bind_front(given.allocate_async, given.allocator_state);
  }
  if (given.release_async != nullptr) {
    options.allocator.release_async = std::bind_front(given.release_async, given.allocator_state);
  }
  return options;
}

}  // namespace

hopvec_status note_failure() noexcept {
  try {
    throw;
  } catch (const Stopped& stop) {
    return note(HOPVEC_STOPPED, stop.what());
  } catch (const OutOfMemory& error) {
    return note(HOPVEC_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return note(HOPVEC_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return note(HOPVEC_ERROR, error.what());
  } catch (...) {
    return note(HOPVEC_ERROR, "a callback threw an exception");
  }
}

}  // namespace hopvec::c

using namespace hopvec::c;

const char* hopvec_last_error() {
  return last_error.data();
}

const char* hopvec_version() {
  return HOPVEC_VERSION;
}

hopvec_status hopvec_context_create(const hopvec_context_options* options,
                                    hopvec_context** context) {
  return create(context, [&] { return hopvec::Context(convert(read(options, "options"))); });
}

void hopvec_context_destroy(hopvec_context* context) {
  delete context;
}

hopvec_status hopvec_synchronize(hopvec_context* context) {
  return guarded([&] { present(context, "context").synchronize(); });
}

hopvec_status hopvec_context_set_stream(hopvec_context* context, void* stream) {
  return guarded([&] { present(context, "context").set_stream(stream); });
}
