// One copy of an array for the processes of a machine.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "host/distributed/job.hpp"

namespace hopvec {

using Mapping = std::shared_ptr<const void>;

/// Whether every rank can map its keeper's memory. Those in separate containers may not.
bool can_share_memory(Job& job);

Mapping share_bytes(Job& job, std::span<std::span<const std::byte>> arrays);

/// Every rank calls it, and each keeper gives its arrays. They are replaced by views of a copy that
/// lasts as long as the result. If no rank shares a keeper's, they stay, and the result is null.
template <typename... T>
Mapping share_on_machine(Job& job, std::span<const T>&... arrays) {
  std::array bytes{std::as_bytes(arrays)...};
  Mapping mapping = share_bytes(job, bytes);
  const auto* next = bytes.data();
  ((arrays = {reinterpret_cast<const T*>(next->data()), next->size() / sizeof(T)}, ++next), ...);
  return mapping;
}

/// The keeper's value.
template <typename T>
T of_keeper(Job& job, const T& own) {
  return job.gather(std::array{own})[job.keeper()].front();  // A vector of bool has no array.
}

/// The same as share_on_machine(), for the arrays of a matrix on the host.
Mapping share_on_machine(Job& job, CsrView& rows);

template <typename T>
Mapping share_on_machine(Job& job, MatrixView<const T>& packed) {
  std::span values(packed.data, packed.rows * packed.cols);
  packed = of_keeper(job, packed);
  Mapping mapping = share_on_machine(job, values);
  packed.data = values.data();
  return mapping;
}

}  // namespace hopvec
