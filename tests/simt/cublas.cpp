// The cuBLAS calls that the back end makes.
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/streams.hpp"
#include "tests/simt/tf32.hpp"

struct cublasContext {
  int device = 0;
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
};

using namespace hopvec::simt;

namespace {

/// Column-major, with the shape that it has after `operation`.
struct Operand {
  const void* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t stride;
  cublasOperation_t operation = CUBLAS_OP_N;
  bool bf16 = false;

  [[nodiscard]] bool is_valid() const { return stride >= (operation == CUBLAS_OP_N ? rows : cols); }
  [[nodiscard]] std::int64_t offset(std::int64_t row, std::int64_t col) const {
    return operation == CUBLAS_OP_N ? col * stride + row : row * stride + col;
  }
  void require_on(int device) const {
    require_allocated(device, data, (offset(rows - 1, cols - 1) + 1) * (bf16 ? 2 : 4));
  }
  [[nodiscard]] std::vector<float> packed(bool tf32) const {
    std::vector<float> values(rows * cols);
    for (std::int64_t i = 0; i < rows * cols; ++i) {
      const std::int64_t at = offset(i % rows, i / rows);
      const float value =
          bf16 ? std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[at]}
                                      << 16)
               : static_cast<const float*>(data)[at];
      values[i] = tf32 ? round_to_tf32(value) : value;
    }
    return values;
  }
};

void multiply(const Operand& a, const Operand& b, const Operand& c, float* result, float alpha,
              float beta, bool tf32) {
  const std::vector<float> left = a.packed(tf32);
  const std::vector<float> right = b.packed(tf32);
  for (std::int64_t j = 0; j < c.cols; ++j) {
    std::vector<double> sums(c.rows);
    for (std::int64_t k = 0; k < a.cols; ++k) {
      const double factor = right[j * b.rows + k];
      for (std::int64_t i = 0; i < c.rows; ++i) sums[i] += left[k * a.rows + i] * factor;
    }
    float* column = result + c.offset(0, j);
    for (std::int64_t i = 0; i < c.rows; ++i) {
      column[i] = static_cast<float>(alpha * sums[i] + (beta == 0 ? 0 : beta * column[i]));
    }
  }
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (refuse_in_capture() != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext{current_device()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "invalid value" : "the emulated call failed";
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {handle->device, stream};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  require_allocated(handle->device, workspace, bytes);
  handle->has_workspace = true;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t operation_a,
                            cublasOperation_t operation_b, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int a_stride, const void* b,
                            cudaDataType b_type, int b_stride, const void* beta, void* c,
                            cudaDataType /*c_type*/, int c_stride, cublasComputeType_t compute,
                            cublasGemmAlgo_t /*algorithm*/) {
  if (handle->device != current_device()) fail("the cuBLAS handle's device is not the current one");
  if (!handle->has_workspace) fail("cuBLAS has no work space, so it would allocate");
  const Operand left{a, m, k, a_stride, operation_a, a_type == CUDA_R_16BF};
  const Operand right{b, k, n, b_stride, operation_b, b_type == CUDA_R_16BF};
  const Operand out{c, m, n, c_stride};
  if (std::min({m, n, k}) <= 0 || !left.is_valid() || !right.is_valid() || !out.is_valid()) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  // As in cuBLAS's table of types.
  if (a_type != b_type || (left.bf16 && compute != CUBLAS_COMPUTE_32F)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const float scale = *static_cast<const float*>(alpha);
  const float keep = *static_cast<const float*>(beta);
  const cudaError_t status = submit(handle->stream, [=, device = handle->device] {
    for (const Operand& operand : {left, right, out}) operand.require_on(device);
    multiply(left, right, out, static_cast<float*>(c), scale, keep,
             compute == CUBLAS_COMPUTE_32F_FAST_TF32);
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
