// The back end's only cuBLAS calls.
#pragma once

#include <cstddef>

#include "hopvec/context.hpp"
#include "kernels/common/matmul.hpp"
#include "kernels/cuda/runtime.hpp"

struct cublasContext;

namespace hopvec::kernels::cuda {

/// With a work space of its own, cuBLAS gives the same bits on every run and allocates nothing in a
/// graph. Like the handle's other memory, it does not count towards a context's limit.
class Blas {
 public:
  /// `device` must be current, here and in every other call.
  explicit Blas(int device);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  /// T is float or Bf16.
  template <typename T>
  void multiply(MatrixView<const T> a, MatrixView<const T> b, MatrixView<float> out,
                const MatmulOptions& how, Precision precision, cudaStream_t stream);

 private:
  std::size_t workspace_bytes_;
  Owned<void*> workspace_;
  cublasContext* handle_ = nullptr;
};

}  // namespace hopvec::kernels::cuda
