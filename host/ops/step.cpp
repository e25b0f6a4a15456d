#include "hopvec/ops/step.hpp"

#include "host/runtime/op_call.hpp"

namespace hopvec {

void advance(Context& context, Span<std::uint64_t> counter) {
  const OpCall call(context, "advance");
  call.span("counter", counter, 1);
  call.backend().advance(counter.data);
}

}  // namespace hopvec
