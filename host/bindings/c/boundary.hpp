// What every function of the C interface does: it checks pointers, converts views, and turns an
// exception into a status.
#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "hopvec/context.hpp"
#include "hopvec/hopvec.h"
#include "host/runtime/require.hpp"

struct hopvec_context : hopvec::Context {};  // NOLINT(readability-identifier-naming)

namespace hopvec::c {

class Stopped : public Error {
 public:
  using Error::Error;
};

/// Call it while an exception is being handled.
hopvec_status note_failure() noexcept;

template <typename Body>
hopvec_status guarded(const Body& body) noexcept {
  try {
    body();
    return HOPVEC_OK;
  } catch (...) {
    return note_failure();
  }
}

template <typename T>
T& present(T* pointer, const char* name) {
  require(pointer != nullptr, "{} is null", name);
  return *pointer;
}

/// Leaves the handle null if `make` fails.
template <typename Handle, typename Make>
hopvec_status create(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    present(handle, "the pointer to the new handle") = nullptr;
    *handle = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): it is guarded.
  });
}

template <typename Struct>
std::size_t known_size(const Struct& given, const char* name) {
  constexpr std::size_t kLargest = 4096;
  require(given.struct_size > sizeof(std::size_t) && given.struct_size <= kLargest,
          "{} has a struct_size of {}; set it to the sizeof the struct", name, given.struct_size);
  return std::min(given.struct_size, sizeof(Struct));
}

/// This version's struct from that of an older or newer one. None may end in padding, whose bytes
/// a later version would take for a field.
template <typename Struct>
Struct read(const Struct* given, const char* name) {
  Struct own{};
  if (given == nullptr) return own;
  const std::size_t known = known_size(*given, name);
  const auto* bytes = reinterpret_cast<const char*>(given);
  require(std::all_of(bytes + known, bytes + given->struct_size, [](char b) { return b == 0; }),
          "{} sets a field that only a later version of hopvec has", name);
  std::memcpy(&own, given, known);
  return own;
}

template <typename Struct>
void write(Struct own, Struct& callers, const char* name) {
  own.struct_size = callers.struct_size;
  std::memcpy(&callers, &own, known_size(callers, name));
}

template <typename T>
T choice(std::int64_t number, std::initializer_list<T> choices, const char* name) {
  require(number >= 0 && number < std::ssize(choices), "{} is {}, but must be from 0 to {}", name,
          number, choices.size() - 1);
  return choices.begin()[number];
}

template <typename T>
MatrixView<T> view(const hopvec_matrix& matrix, Device device, const char* name) {
  using Element = std::remove_const_t<T>;
  constexpr bool kFloat = std::is_same_v<Element, float>;
  constexpr bool kBf16 = std::is_same_v<Element, Bf16>;
  constexpr int kType = kFloat ? HOPVEC_FLOAT32 : kBf16 ? HOPVEC_BFLOAT16 : HOPVEC_INT32;
  require(matrix.type == kType || matrix.rows == 0, "the type of {} must be HOPVEC_{}", name,
          kFloat  ? "FLOAT32"
          : kBf16 ? "BFLOAT16"
                  : "INT32");
  return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols,
          matrix.stride == 0 ? matrix.cols : matrix.stride, device};
}

template <typename T>
Span<T> row_of(const hopvec_matrix& matrix, Device device, const char* name) {
  const MatrixView<T> row = view<T>(matrix, device, name);
  require(row.rows <= 1, "{} has {} rows, but must have 1", name, row.rows);
  return {row.data, row.rows * row.cols, device};
}

template <typename T>
Span<T> optional_span(T* data, std::int64_t size, Device device) {
  return {data, data == nullptr ? 0 : size, device};
}

}  // namespace hopvec::c
