// Arguments from Python. Arrays cross by DLPack as views: nothing is copied or converted.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hopvec/graph.hpp"
#include "host/runtime/require.hpp"
#include "host/settings/value.hpp"

namespace hopvec::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::ro>;
using OptionalArray = std::optional<Array>;
template <std::size_t Count>
using Arrays = std::array<OptionalArray, Count>;

template <typename T>
bool holds(const Array& array) {
  if constexpr (std::is_same_v<T, Bf16>) {
    return array.dtype() ==
           nb::dlpack::dtype{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};
  } else {
    return array.dtype() == nb::dtype<T>();
  }
}

inline Device device_of(const Array& array, const char* name) {
  const int kind = array.device_type();
  if (kind == nb::device::cuda::value) return {DeviceKind::Cuda, array.device_id()};
  require(kind == nb::device::cpu::value || kind == nb::device::cuda_host::value,
          "{} is neither on the CPU nor on a CUDA device", name);
  return {};
}

template <typename T>
T* elements_of(const Array& array, std::size_t dimensions, const char* name) {
  using Element = std::remove_const_t<T>;
  require(array.ndim() == dimensions, "{} has {} dimensions, but must have {}", name, array.ndim(),
          dimensions);
  require(holds<Element>(array), "{} must hold {}{}", name,
          std::is_integral_v<Element>     ? "int"
          : std::is_same_v<Element, Bf16> ? "bfloat"
                                          : "float",
          8 * sizeof(T));
  require(
      array.size() == 0 || array.shape(dimensions - 1) == 1 || array.stride(dimensions - 1) == 1,
      "{} must be contiguous along its last dimension", name);
  return reinterpret_cast<T*>(static_cast<std::byte*>(array.data_handle()) + array.byte_offset());
}

template <typename T>
MatrixView<T> matrix(const OptionalArray& array, const char* name) {
  if (!array) return {};
  T* data = elements_of<T>(*array, 2, name);
  const auto rows = static_cast<std::int64_t>(array->shape(0));
  const auto cols = static_cast<std::int64_t>(array->shape(1));
  return {data, rows, cols, rows > 1 ? array->stride(0) : cols, device_of(*array, name)};
}

template <typename T>
Span<T> span(const OptionalArray& array, const char* name) {
  if (!array) return {};
  return {elements_of<T>(*array, 1, name), static_cast<std::int64_t>(array->size()),
          device_of(*array, name)};
}

inline IndexSpan index_span(const Array& array, const char* name) {
  if (holds<std::int32_t>(array)) return span<const std::int32_t>(array, name);
  require(holds<std::int64_t>(array), "{} must hold int32 or int64", name);
  return span<const std::int64_t>(array, name);
}

template <typename T>
T one_of(const char* name, const std::string& text,
         std::initializer_list<std::pair<const char*, T>> choices) {
  std::vector<std::string> words;
  for (const auto& [word, value] : choices) {
    if (text == word) return value;
    words.emplace_back(word);
  }
  settings::Value{name, text}.refuse_choices(words);
}

void bind_attention(nb::module_& module);
void bind_candidates(nb::module_& module);
void bind_neighbors(nb::module_& module);
void bind_given(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_results(nb::module_& module);
void bind_operations(nb::module_& module);

}  // namespace hopvec::python
