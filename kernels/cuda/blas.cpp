#include "kernels/cuda/blas.hpp"

#include <cublas_v2.h>

#include <string>
#include <type_traits>

namespace hopvec::kernels::cuda {
namespace {

void check_blas(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    cudaGetLastError();
    throw Error(std::string("cuBLAS could not ") + action + ": " + cublasGetStatusString(status));
  }
}

// The sizes that the cuBLAS manual recommends.
std::size_t workspace_bytes_for(int device) {
  const bool hopper_or_later = device_attribute(cudaDevAttrComputeCapabilityMajor, device) >= 9;
  return std::size_t{hopper_or_later ? 32U : 4U} << 20;
}

cublasOperation_t operation(bool transpose) {
  return transpose ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

Blas::Blas(int device) : workspace_bytes_(workspace_bytes_for(device)) {
  void* workspace = nullptr;
  const cudaError_t status = cudaMalloc(&workspace, workspace_bytes_);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfMemory("out of memory: cuBLAS needs " + std::to_string(workspace_bytes_) + " bytes",
                      workspace_bytes_);
  }
  check(status, "allocate memory");
  workspace_.reset(workspace);
  check_blas(cublasCreate(&handle_), "start");
}

Blas::~Blas() {
  cublasDestroy(handle_);
}

template <typename T>
void Blas::multiply(MatrixView<const T> a, MatrixView<const T> b, MatrixView<float> out,
                    const MatmulOptions& how, Precision precision, cudaStream_t stream) {
  constexpr cudaDataType kType = std::is_same_v<T, Bf16> ? CUDA_R_16BF : CUDA_R_32F;
  // In this order, because setting the stream resets the work space.
  check_blas(cublasSetStream(handle_, stream), "select the stream");
  check_blas(cublasSetWorkspace(handle_, workspace_.get(), workspace_bytes_), "take its memory");
  const float alpha = 1;
  const float beta = how.accumulate ? 1 : 0;
  const auto compute = kType == CUDA_R_32F && precision != Precision::StrictFp32
                           ? CUBLAS_COMPUTE_32F_FAST_TF32
                           : CUBLAS_COMPUTE_32F;
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  // cuBLAS is column-major, so it sees each matrix transposed, and out' = b' a'.
  check_blas(
      cublasGemmEx(handle_, operation(how.transpose_b), operation(how.transpose_a),
                   narrow(out.cols), narrow(out.rows), narrow(how.transpose_a ? a.rows : a.cols),
                   &alpha, b.data, kType, narrow(b.stride), a.data, kType, narrow(a.stride), &beta,
                   out.data, CUDA_R_32F, narrow(out.stride), compute, CUBLAS_GEMM_DEFAULT),
      "multiply");
}

template void Blas::multiply(MatrixView<const float>, MatrixView<const float>, MatrixView<float>,
                             const MatmulOptions&, Precision, cudaStream_t);
template void Blas::multiply(MatrixView<const Bf16>, MatrixView<const Bf16>, MatrixView<float>,
                             const MatmulOptions&, Precision, cudaStream_t);

}  // namespace hopvec::kernels::cuda
