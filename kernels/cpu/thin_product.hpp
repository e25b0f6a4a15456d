#pragma once

#include "kernels/common/matmul.hpp"

namespace hopvec::kernels::cpu {

/// Whether so little is done with each element that packing it, as OpenBLAS does, would cost more
/// than the arithmetic. A classifier's last layer and its gradients are such products.
bool is_thin(const Matmul<>& args);

/// On this thread, straight from the operands.
void multiply_thin(const Matmul<>& args);

}  // namespace hopvec::kernels::cpu
