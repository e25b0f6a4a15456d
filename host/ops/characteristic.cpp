#include "host/ops/characteristic.hpp"

#include <cmath>

#include "hopvec/buffer.hpp"
#include "host/runtime/op_call.hpp"
#include "kernels/common/characteristic.hpp"

namespace hopvec {

void characteristic(Context& context, MatrixView<const float> x, float top_frequency,
                    MatrixView<float> out) {
  const OpCall call(context, "characteristic");
  call.require(std::isfinite(top_frequency) && top_frequency > 0,
               "the top frequency must be finite and positive, not {}", top_frequency);
  call.matrix("x", x);
  call.matrix("out", out, x.cols, out.cols);
  call.apart("x", x, "out", out);
  if (out.empty()) return;
  if (x.empty()) {
    zero(context, out);
  } else {
    call.backend().characteristic({x, top_frequency, out});
  }
}

}  // namespace hopvec
