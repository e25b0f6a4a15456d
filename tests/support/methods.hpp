#pragma once

#include <variant>

#include "hopvec/method.hpp"

namespace hopvec::test {

/// Makes an encoder of any kind narrow enough to train under emulation.
inline void narrow(Encoder& any) {
  std::visit(
      [](auto& encoder) {
        if constexpr (requires { encoder.widths; }) {
          encoder.widths.assign(encoder.widths.size(), 8);
        } else {
          encoder.dimensions = 16;
        }
      },
      any);
}

}  // namespace hopvec::test
