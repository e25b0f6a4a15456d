#include "bench/platforms/cusparse.hpp"

#include <cusparse.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <type_traits>

#include "hopvec/buffer.hpp"
#include "host/graph/csr.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::bench {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr cusparseOperation_t kAsIs = CUSPARSE_OPERATION_NON_TRANSPOSE;

template <typename T>
constexpr cudaDataType kDataType = std::is_same_v<const T, const Bf16> ? CUDA_R_16BF : CUDA_R_32F;

void check(cusparseStatus_t status, const char* call) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  cudaGetLastError();  // Otherwise hopvec's next launch would report this failure as its own.
  const std::string message = std::string(call) + ": " + cusparseGetErrorString(status);
  if (status == CUSPARSE_STATUS_NOT_SUPPORTED) throw Unsupported(message);
  throw Error(message);
}

/// A matrix's arrays in cuSPARSE's form. Each is uploaded when an algorithm first asks for it.
class DeviceCsr {
 public:
  explicit DeviceCsr(CsrView host) : host_(host) {}

  [[nodiscard]] CsrView host() const { return host_; }

  std::int32_t* offsets(Context& context) {
    if (host_.entries > std::numeric_limits<std::int32_t>::max()) {
      throw Unsupported("the matrix has too many entries for 32-bit offsets");
    }
    if (offsets_.size() == 0) {
      offsets_ = {context,
                  std::vector<std::int32_t>(host_.offsets, host_.offsets + host_.rows + 1)};
    }
    return offsets_.data();
  }

  NodeId* indices(Context& context) {
    if (indices_.size() == 0) indices_ = {context, std::span(host_.indices, host_.entries)};
    return indices_.data();
  }

  /// cuSPARSE has no matrix without values, and wants them in the dense operand's type.
  template <typename T>
  T* values(Context& context) {
    auto& values = std::get<Buffer<T>>(values_);
    if (values.size() > 0) return values.data();
    std::vector<T> converted(host_.entries);
    for (std::int64_t entry = 0; entry < host_.entries; ++entry) {
      if constexpr (std::is_same_v<T, Bf16>) {
        converted[entry] = kernels::to_bf16(weight_at(host_, entry));
      } else {
        converted[entry] = weight_at(host_, entry);
      }
    }
    values = {context, converted};
    return values.data();
  }

 private:
  CsrView host_;
  Buffer<std::int32_t> offsets_;
  Buffer<NodeId> indices_;
  std::tuple<Buffer<float>, Buffer<Bf16>> values_;
};

/// Owns the memory and descriptors of one prepared product. Preprocessing ties a buffer to a sparse
/// descriptor, so no two algorithms share one.
class Session {
 public:
  Session(const Context& context, cudaStream_t stream) : context_(context) {
    check(cusparseCreate(&handle_), "cusparseCreate");
    owned_.emplace_back(handle_, cusparseDestroy);
    check(cusparseSetStream(handle_, stream), "cusparseSetStream");
  }

  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] cusparseHandle_t handle() const { return handle_; }

  void* allocate(std::size_t bytes) {
    auto buffer = std::make_shared<Buffer<std::byte>>(context_, std::max<std::int64_t>(bytes, 1));
    owned_.push_back(buffer);
    return buffer->data();
  }

  template <typename T>
  cusparseSpMatDescr_t sparse(const std::shared_ptr<DeviceCsr>& csr, T* values) {
    owned_.push_back(csr);
    const CsrView host = csr->host();
    cusparseSpMatDescr_t matrix = nullptr;
    check(cusparseCreateCsr(&matrix, host.rows, host.cols, host.entries, csr->offsets(context_),
                            csr->indices(context_), values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, kDataType<T>),
          "cusparseCreateCsr");
    owned_.emplace_back(matrix, cusparseDestroySpMat);
    return matrix;
  }

  template <typename T>
  auto dense(MatrixView<T> view) {
    std::conditional_t<std::is_const_v<T>, cusparseConstDnMatDescr_t, cusparseDnMatDescr_t> matrix =
        nullptr;
    const auto create = [&](auto function) {
      check(function(&matrix, view.rows, view.cols, view.stride, view.data, kDataType<T>,
                     CUSPARSE_ORDER_ROW),
            "cusparseCreateDnMat");
    };
    if constexpr (std::is_const_v<T>) {
      create(cusparseCreateConstDnMat);
    } else {
      create(cusparseCreateDnMat);
    }
    owned_.emplace_back(matrix, cusparseDestroyDnMat);
    return matrix;
  }

 private:
  Context context_;
  cusparseHandle_t handle_ = nullptr;
  std::vector<std::shared_ptr<const void>> owned_;
};

template <typename T>
Run prepare_product(const std::shared_ptr<Session>& session, const std::shared_ptr<DeviceCsr>& csr,
                    const SparseProduct& product, MatrixView<const T> x,
                    cusparseSpMMAlg_t algorithm) {
  auto* a = session->sparse(csr, csr->values<T>(session->context()));
  auto* b = session->dense(x);
  auto* c = session->dense(product.out);
  const float* beta = product.accumulate ? &kOne : &kZero;
  const auto call = [=](auto function, auto last) {
    return function(session->handle(), kAsIs, kAsIs, &kOne, a, b, beta, c, CUDA_R_32F, algorithm,
                    last);
  };
  std::size_t bytes = 0;
  check(call(cusparseSpMM_bufferSize, &bytes), "cusparseSpMM_bufferSize");
  void* buffer = session->allocate(bytes);
  check(call(cusparseSpMM_preprocess, buffer), "cusparseSpMM_preprocess");
  return [=] { check(call(cusparseSpMM, buffer), "cusparseSpMM"); };
}

Run prepare_sampled(const std::shared_ptr<Session>& session, const SampledProduct& product) {
  auto* a = session->dense(product.a);
  auto* b = session->dense(product.b);
  auto* c = session->sparse(std::make_shared<DeviceCsr>(product.pattern), product.out.data);
  const auto call = [=](auto function, auto last) {
    return function(session->handle(), kAsIs, CUSPARSE_OPERATION_TRANSPOSE, &kOne, a, b, &kZero, c,
                    CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT, last);
  };
  std::size_t bytes = 0;
  check(call(cusparseSDDMM_bufferSize, &bytes), "cusparseSDDMM_bufferSize");
  void* buffer = session->allocate(bytes);
  check(call(cusparseSDDMM_preprocess, buffer), "cusparseSDDMM_preprocess");
  return [=] { check(call(cusparseSDDMM, buffer), "cusparseSDDMM"); };
}

}  // namespace

std::vector<Algorithm<SparseProduct>> cusparse_products(CsrView matrix, cudaStream_t stream) {
  const auto csr = std::make_shared<DeviceCsr>(matrix);
  const auto with = [=](cusparseSpMMAlg_t algorithm) {
    return [=](Context& context, const SparseProduct& product) {
      const auto session = std::make_shared<Session>(context, stream);
      return std::visit(
          [&](auto x) { return prepare_product(session, csr, product, x, algorithm); }, product.x);
    };
  };
  return {{"cuSPARSE CSR_ALG1", with(CUSPARSE_SPMM_CSR_ALG1)},
          {"cuSPARSE CSR_ALG2", with(CUSPARSE_SPMM_CSR_ALG2)},
          {"cuSPARSE CSR_ALG3", with(CUSPARSE_SPMM_CSR_ALG3)}};
}

Algorithm<SampledProduct> cusparse_sampled_product(cudaStream_t stream) {
  return {"cuSPARSE SDDMM", [stream](Context& context, const SampledProduct& product) {
            return prepare_sampled(std::make_shared<Session>(context, stream), product);
          }};
}

}  // namespace hopvec::bench
