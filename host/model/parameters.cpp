#include "host/model/parameters.hpp"

#include <algorithm>
#include <utility>

#include "host/ops/dense.hpp"
#include "host/runtime/require.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {

Parameters::Parameters(Context& context, std::vector<TensorSpec> specs) : specs_(std::move(specs)) {
  constexpr std::int64_t kFloatsInCacheLine = 16;
  std::int64_t size = 0;
  for (const TensorSpec& spec : specs_) {
    offsets_.push_back(size);
    size += kernels::round_up(spec.rows * spec.cols, kFloatsInCacheLine);
  }
  values_ = Matrix<>(context, 1, size);
  zero(context, values_.view());
}

Parameters::Parameters(Context& context, std::vector<TensorSpec> specs, std::uint64_t seed)
    : Parameters(context, std::move(specs)) {
  gradients_ = Matrix<>(context, 1, values_.cols());
  zero(context, gradients_.view());
  std::uint32_t stream = 0;
  for (const TensorSpec& spec : specs_) {
    fill_uniform(context, (*this)[spec.name].value, spec.initial_bound, {seed, stream++});
  }
}

Parameters::Parameters(Context& context, std::vector<TensorSpec> specs, const Tensors& tensors)
    : Parameters(context, std::move(specs)) {
  for (const TensorSpec& spec : specs_) {
    copy(context, tensors.at(spec.name).view(), (*this)[spec.name].value);
  }
}

Parameter Parameters::operator[](std::string_view name) {
  const auto spec = std::ranges::find(specs_, name, &TensorSpec::name);
  require(spec != specs_.end(), "the model has no parameter named {}", name);
  const auto part_of = [&](Matrix<>& all) {
    const Span<float> elements =
        as_span(all.view()).subspan(offsets_[spec - specs_.begin()], spec->rows * spec->cols);
    return as_matrix(elements, spec->rows, spec->cols);
  };
  return {part_of(values_), trained() ? part_of(gradients_) : MatrixView<float>{}};
}

Model::Data Parameters::model(Context& context, const Architecture& architecture) {
  auto tensors = std::make_shared<Tensors>();
  for (const TensorSpec& spec : tensor_specs(architecture)) {
    (*tensors)[spec.name] = to_host(context, (*this)[spec.name].value);
  }
  return {architecture, tensors};
}

}  // namespace hopvec
