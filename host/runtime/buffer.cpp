#include "hopvec/buffer.hpp"

#include "host/runtime/context_access.hpp"
#include "host/runtime/require.hpp"
#include "host/runtime/views.hpp"

namespace hopvec::detail {
namespace {

template <typename Byte>
void check_bytes(const char* name, MatrixView<Byte> view) {
  require(view.data != nullptr, "{} is null", name);
  require(view.rows > 0 && view.cols > 0 && view.stride >= view.cols,
          "{} has {} rows of {} bytes, {} bytes apart", name, view.rows, view.cols, view.stride);
}

}  // namespace

void Release::operator()(void* memory) const noexcept {
  backend->release(memory, bytes);
}

Memory allocate(Context& context, std::int64_t rows, std::int64_t cols, std::size_t element_bytes) {
  std::int64_t bytes = 0;
  require(rows >= 0 && cols >= 0 && !__builtin_mul_overflow(rows, cols, &bytes) &&
              !__builtin_mul_overflow(bytes, element_bytes, &bytes),
          "cannot allocate {} x {} elements", rows, cols);
  if (bytes == 0) return {};
  const auto size = static_cast<std::size_t>(bytes);
  return {backend_of(context).allocate(size), Release{ContextAccess::backend(context), size}};
}

void copy(Context& context, ConstBytes from, Bytes to) {
  require(from.rows == to.rows && from.cols == to.cols,
          "copy: the source has {} rows of {} bytes, but the destination {} rows of {}", from.rows,
          from.cols, to.rows, to.cols);
  if (to.empty()) return;
  check_bytes("copy: the source", from);
  check_bytes("copy: the destination", to);
  for (const Device device : {from.device, to.device}) {
    if (device != Device{} && device != context.device()) {
      fail("copy: a view is on {}, but the context is on {}", to_string(device),
           to_string(context.device()));
    }
  }
  flatten_if_packed(from, to);
  backend_of(context).copy(from, to);
}

void zero(Context& context, Bytes target) {
  if (target.empty()) return;
  check_bytes("zero: the target", target);
  if (target.device != context.device()) {
    fail("zero: the target is on {}, but the context is on {}", to_string(target.device),
         to_string(context.device()));
  }
  flatten_if_packed(target);
  backend_of(context).zero(target);
}

}  // namespace hopvec::detail
