#include "host/sparse/device_csr.hpp"

#include <type_traits>

#include "host/runtime/require.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

template <typename To, typename From>
Buffer<To> converted(Context& context, Span<const From> from, const char* what) {
  Buffer<To> to(context, from.size);
  Buffer<kernels::FirstPlace> misfit(context, sizeof(To) < sizeof(From) ? 1 : 0);
  zero(context, misfit.view());
  run_step(context, kernels::CopyIndices<From, To>{from.size, from.data, to.data(), misfit.data()});
  for (const kernels::FirstPlace first : to_host(context, misfit.view())) {
    if (first.found()) {
      fail("{} has the index {} at entry {}, which is no node", what,
           value_at(context, from, first.place()), first.place());
    }
  }
  return to;
}

template <typename To>
DeviceArray<To> on_device_as(Context& context, const IndexSpan& given, const char* what) {
  const auto place = [&]<typename From>(Span<const From> span) {
    DeviceArray<From> array(context, span);
    if constexpr (std::is_same_v<From, To>) {
      return array;
    } else {
      return DeviceArray<To>(converted<To>(context, array.view(), what));
    }
  };
  return std::visit(place, given);
}

}  // namespace

std::int64_t size_of(const IndexSpan& span) {
  return std::visit([](auto values) { return values.size; }, span);
}

const void* address_of(const IndexSpan& span) {
  return std::visit([](auto values) -> const void* { return values.data; }, span);
}

CsrChecks checked_sizes(std::int64_t cols, const IndexSpan& offsets, const IndexSpan& indices,
                        const char* what) {
  require(size_of(offsets) > 0, "{} has no offsets, but even 0 rows have one", what);
  const CsrChecks checks{what, size_of(offsets) - 1, cols, size_of(indices)};
  checks.sizes(address_of(offsets), address_of(indices));
  return checks;
}

template <typename T>
Buffer<T> DeviceArray<T>::keep(Context& context) && {
  return own_.size() != 0 ? std::move(own_) : converted<T>(context, view_, "");
}

template Buffer<std::int64_t> DeviceArray<std::int64_t>::keep(Context&) &&;
template Buffer<NodeId> DeviceArray<NodeId>::keep(Context&) &&;

DeviceCsr device_csr(Context& context, std::int64_t cols, IndexSpan offsets, IndexSpan indices,
                     Span<const float> weights, const char* what) {
  const ProfileRange range(context, "device_csr");
  const CsrChecks checks = checked_sizes(cols, offsets, indices, what);
  require(weights.empty() || (weights.size == checks.entries && weights.data != nullptr),
          "{} has {} indices but {} weights", what, checks.entries,
          weights.data == nullptr ? 0 : weights.size);
  // Before anything reads as many entries as the caller claims.
  const auto check_ends = [&](auto given) {
    checks.ends(value_at(context, given, 0), value_at(context, given, checks.rows));
  };
  std::visit(check_ends, offsets);
  return {checks,
          on_device_as<std::int64_t>(context, offsets, what),
          on_device_as<NodeId>(context, indices, what),
          {context, weights}};
}

DeviceCsr device_csr(Context& context, CsrView csr, const char* what) {
  CsrChecks{what, csr.rows, csr.cols, csr.entries}.sizes(csr.offsets, csr.indices);
  DeviceCsr result =
      device_csr(context, csr.cols, Span<const std::int64_t>{csr.offsets, csr.rows + 1, csr.device},
                 Span<const NodeId>{csr.indices, csr.entries, csr.device},
                 {csr.weights, csr.weights == nullptr ? 0 : csr.entries, csr.device}, what);
  result.given = csr;
  return result;
}

}  // namespace hopvec
