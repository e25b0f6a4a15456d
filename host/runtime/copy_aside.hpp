#pragma once

#include "hopvec/buffer.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/views.hpp"

namespace hopvec {

/// Copies between the host and the device while the queued operations run, none of which may write
/// `from` or use `to`. It is complete on return. Both are packed, and of one shape.
template <typename T>
void copy_aside(Context& context, std::type_identity_t<MatrixView<const T>> from,
                MatrixView<T> to) {
  if (to.empty()) return;
  flatten_if_packed(from, to);
  backend_of(context).copy_aside(detail::bytes_of<const std::byte>(from),
                                 detail::bytes_of<std::byte>(to));
}

}  // namespace hopvec
