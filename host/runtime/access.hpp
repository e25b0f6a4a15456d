#pragma once

#include <memory>
#include <utility>

namespace hopvec {

/// The library's own way into the public classes that share immutable data.
struct Access {
  template <typename Owner>
  static const typename Owner::Data& data(const Owner& owner) {
    return *owner.data_;
  }
  template <typename Owner>
  static Owner wrap(typename Owner::Data data) {
    return Owner(std::make_shared<typename Owner::Data>(std::move(data)));
  }
  template <typename Owner>
  static Owner share(std::shared_ptr<const typename Owner::Data> data) {
    return Owner(std::move(data));
  }
};

template <typename Owner>
const typename Owner::Data& data_of(const Owner& owner) {
  return Access::data(owner);
}

}  // namespace hopvec
