#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include "host/runtime/copy_aside.hpp"

namespace hopvec {

/// Host arrays that go to the device again and again. Each has a second buffer there, so that its
/// next values can arrive while queued work still reads the last.
class Shipment {
 public:
  explicit Shipment(Context& context) : context_(context) {}

  /// Both are packed and of one shape, and must outlive it.
  template <typename T>
  void add(std::type_identity_t<MatrixView<const T>> from, MatrixView<T> to) {
    const auto bytes = detail::bytes_of<std::byte>(to);
    items_.push_back(
        {detail::bytes_of<const std::byte>(from), {context_, bytes.rows, bytes.cols}, bytes});
    context_.synchronize();  // A caller's allocator may hand out memory that is still in use.
  }
  template <typename T>
  void add(std::type_identity_t<Span<const T>> from, Span<T> to) {
    add(as_matrix(from, 1, from.size), as_matrix(to, 1, to.size));
  }

  /// Fills the second buffers, beside the queued work.
  void send() {
    for (Item& item : items_) copy_aside(context_, item.from, item.waiting.view());
  }

  /// Puts what was sent in place. It waits for the device, which frees the second buffers.
  void deliver() {
    for (const Item& item : items_) copy(context_, item.waiting.view(), item.to);
    context_.synchronize();
  }

 private:
  struct Item {
    detail::ConstBytes from;
    Matrix<std::byte> waiting;
    detail::Bytes to;
  };

  Context context_;
  std::vector<Item> items_;
};

}  // namespace hopvec
