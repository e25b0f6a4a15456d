// What differs between benchmarking a CPU and a GPU: the clock, and the baselines.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/error.hpp"
#include "hopvec/view.hpp"

namespace hopvec::bench {

/// Queues one repetition of the work being measured.
using Run = std::function<void()>;

/// A baseline has no way to run these shapes or types, which is nobody's failure.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// out = matrix * x, for the sparse matrix that the algorithm was made for.
struct SparseProduct {
  std::variant<MatrixView<const float>, MatrixView<const Bf16>> x;
  MatrixView<float> out;
  bool accumulate = false;
};

/// out[e] = a[v] . b[u] for each entry e = (v, u) of a host matrix, which must outlive the Run.
struct SampledProduct {
  CsrView pattern;
  MatrixView<const float> a;
  MatrixView<const float> b;
  Span<float> out;
};

template <typename Args>
struct Algorithm {
  std::string name;
  /// Does all that need not be repeated: conversion, preprocessing and allocation.
  std::function<Run(Context&, const Args&)> prepare;
};

struct PlainWalkArgs;

class Platform {
 public:
  virtual ~Platform() = default;

  /// A context whose work seconds() can time.
  [[nodiscard]] virtual Context context(ContextOptions options) = 0;
  [[nodiscard]] virtual double seconds(const Run& run) = 0;
  /// The fastest copy there is, between packed arrays on the device.
  virtual void copy(Span<const float> from, Span<float> to) = 0;

  /// The matrix is on the host, and must outlive the algorithms and their runs.
  [[nodiscard]] virtual std::vector<Algorithm<SparseProduct>> sparse_products(CsrView matrix) = 0;
  [[nodiscard]] virtual Algorithm<SampledProduct> sampled_product() = 0;
  virtual void plain_walks(const PlainWalkArgs& args) = 0;
};

/// 0 threads is OpenMP's default.
std::unique_ptr<Platform> cpu_platform(int threads);
std::unique_ptr<Platform> cuda_platform(int device);

}  // namespace hopvec::bench
